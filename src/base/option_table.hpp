#pragma once

#include "provenn/option_table.hpp"
