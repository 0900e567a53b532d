#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/html/markup.hpp"

namespace provenn::html {

/// A whole document, which can load nothing. If it has a sortable table, it gets the script for it.
std::string page(const Html& title, const Html& body);

/// A file that a page is about.
struct HashedFile {
  std::string name;
  std::string hash;  ///< Its SHA-256.
};

/// Adds the files to a page's footer, which is repeated on each printed sheet. If they are too many
/// for that, it has the first few, and a last section has them all.
std::string with_hashes(std::string page, const std::vector<HashedFile>& files);

/// The style sheet of every page.
Html styles();

/// A column of a sortable table.
struct Column {
  const char* title;
  bool is_number = false;
};
Html sortable_table(const std::vector<Column>& columns, const Html& rows);

/// A verdict's name, or another word that the style sheet has a colour for.
Html badge(std::string_view word);
Html warning(const Html& text);
/// A titled section, or nothing if there is no content.
Html section(const char* title, const Html& content);
/// An entry of a `dl` element.
Html fact(const Html& name, const Html& value);

}  // namespace provenn::html
