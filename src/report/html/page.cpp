#include "report/html/page.hpp"

#include <sha2.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>

#include "formats/output_path.hpp"

namespace provenn::html {
namespace {

// The build wraps each of these files in a string literal.
constexpr const char* style_sheet =
#include "style.css.inc"
    ;
constexpr const char* sorting_script =
#include "sorting.js.inc"
    ;

/// Names the one inline script or style sheet that the browser may use.
Html allowance_for(const char* source) {
  SHA2_CTX state;
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256Init(&state);
  SHA256Update(&state, reinterpret_cast<const std::uint8_t*>(source), std::strlen(source));
  SHA256Final(digest.data(), &state);
  return markup("'sha256-{}'", base64(std::string(digest.begin(), digest.end())));
}

}  // namespace

Html styles() { return markup(style_sheet); }

std::string page(const Html& title, const Html& body) {
  const bool sorts = body.code().find("<table class='sortable'>") != std::string::npos;
  const Html document = markup(
      "1 -->\n<html lang='en'><head><meta charset='utf-8'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
      "style-src {}; script-src {}; base-uri 'none'; form-action 'none'\">\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<link rel='icon' href='data:,'><title>{}</title>\n<style>{}</style></head>\n"
      "<body><header><p>ProveNN report</p><h1>{}</h1></header>\n<main>{}</main>\n"
      "<footer>Written by ProveNN " PROVENN_VERSION
      ". Long numbers are cut to six digits, and proved bounds so that they still hold.</footer>\n"
      "{}</body></html>\n",
      allowance_for(style_sheet), sorts ? allowance_for(sorting_script) : markup("'none'"), title,
      markup(style_sheet), title, body,
      sorts ? markup("<script>{}</script>", markup(sorting_script)) : Html());
  return std::string(page_signature) + document.code();
}

std::string with_hashes(std::string page, const std::vector<HashedFile>& files) {
  constexpr std::size_t most_in_footer = 4;
  Html footer;
  Html all;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& [name, hash] = files[i];
    all += fact(name, markup("<span class='hash'>SHA-256 {}</span>", hash));
    if (i >= most_in_footer) continue;
    footer += markup("<span class='hash'>SHA-256 {} {}</span>\n", hash,
                     std::filesystem::path(name).filename().string());
  }
  // No text of the user's can hold a tag.
  page.insert(page.rfind("</footer>"), footer.code());
  if (files.size() > most_in_footer)
    page.insert(page.rfind("</main>"), section("The files", markup("<dl>{}</dl>", all)).code());
  return page;
}

Html sortable_table(const std::vector<Column>& columns, const Html& rows) {
  Html titles;
  for (const auto& [title, is_number] : columns) {
    titles += markup("<th class='{}'><button>{}</button></th>", is_number ? "number" : "", title);
  }
  return table(titles, rows, "sortable");
}

Html badge(std::string_view word) {
  return word.empty() ? Html() : markup("<span class='badge {}'>{}</span>", word, word);
}

Html warning(const Html& text) { return markup("<p class='warning'>{}</p>\n", text); }

Html section(const char* title, const Html& content) {
  return content.empty() ? content : markup("<section><h2>{}</h2>\n{}</section>\n", title, content);
}

Html fact(const Html& name, const Html& value) {
  return markup("<dt>{}</dt><dd>{}</dd>\n", name, value);
}

}  // namespace provenn::html
