#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "provenn/accuracy.hpp"
#include "provenn/batch.hpp"

// Pages on many questions at once.
namespace provenn::html {

/// `rows` may be fewer than `all_rows`, if the batch was interrupted.
std::string batch_page(const std::string& table_name, std::vector<ResultRow> rows,
                       std::size_t all_rows);

std::string radii_page(const std::string& network, const RadiusQuestion& question,
                       const CertifiedAccuracy& accuracy);

/// The picture of that page, as a file of its own.
std::string accuracy_svg(const CertifiedAccuracy& accuracy);

}  // namespace provenn::html
