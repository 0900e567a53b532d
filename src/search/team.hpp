#pragma once

#include "base/team.hpp"
