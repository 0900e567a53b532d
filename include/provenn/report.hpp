#pragma once

#include <map>
#include <string>

#include "provenn/policy.hpp"
#include "provenn/provenn.hpp"
#include "provenn/radius.hpp"
#include "provenn/system.hpp"

// Results as self-contained HTML pages in UTF-8, as `--report` writes them.
namespace provenn {

/// The verdict, what it rests on, and what can be drawn from the result alone. It reads no file.
std::string to_html(const Result& result);

/// These add the question in words and its picture, and so read the question's files again. The
/// question must be the one that the result answers; one of another kind is an `InputError`.
/// Drawing takes about half a second, within the options' timeout, memory and interrupt. If it is
/// cut short, or a file can no longer be read, the page has what was done, and says why.
///
/// The first is for both `verify` and `output_range`.
std::string to_html(const Result& result, const Network& network,
                    const Specification& specification, const Options& options = {});
std::string to_html(const Result& result, const std::map<std::string, Network>& networks,
                    const Specification& specification, const Options& options = {});
std::string to_html(const Result& result, const Network& network, const RadiusQuestion& question,
                    const Options& options = {});
/// For these two, the property is the result's.
std::string to_html(const Result& result, const SystemFile& system, const Options& options = {});
std::string to_html(const Result& result, const PolicyQuestion& question,
                    const Options& options = {});

}  // namespace provenn
