#pragma once

#include "provenn/report.hpp"
#include "report/html/chapter.hpp"

// The steps of `to_html`, for a page with several chapters. Each reads a question again, and adds
// it and its picture to the chapter. What goes wrong is noted there, and not thrown.
namespace provenn {

void illustrate(html::Chapter& chapter, const std::map<std::string, Network>& networks,
                const Specification& specification, const Options& options);
void illustrate(html::Chapter& chapter, const Network& network, const RadiusQuestion& question,
                const Options& options);
void illustrate(html::Chapter& chapter, const SystemFile& system, const Options& options);
void illustrate(html::Chapter& chapter, const PolicyQuestion& question, const Options& options);

}  // namespace provenn
