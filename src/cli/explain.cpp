// --explain: a finding's page, or what docs/troubleshooting.md says about a launcher's message.
#include <unistd.h>

#include "checks/registry.hpp"
#include "cli/outputs.hpp"
#include "cli/run.hpp"
#include "report/wrap.hpp"

namespace cc {

extern const std::string_view embedded_troubleshooting;

namespace {

// Joins the lines of each paragraph, and breaks them anew. An item of a list stays on its own.
std::string reflowed(const std::string& page, std::size_t width) {
  if (width == 0) return page;
  Strings paragraphs;
  for (const auto& paragraph : split(replace_all(page, "\n\n", "\f"), "\f")) {
    std::string& lines = paragraphs.emplace_back();
    for (const auto& item : split(replace_all(paragraph, "\n- ", "\f- "), "\f"))
      lines += wrapped(join(split(item), " "), {width, 0, item.starts_with("- ") ? 2U : 0U});
  }
  return join(paragraphs, "\n");
}

// What stands between each `opening` and the next `closing`.
Strings pieces_between(std::string_view whole, std::string_view opening, std::string_view closing) {
  Strings pieces;
  for (std::string rest(whole); contains(rest, opening); rest = after(after(rest, opening), closing))
    pieces.push_back(before(after(rest, opening), closing));
  return pieces;
}

// Case, line breaks and quotes differ with how a message was pasted.
std::string essence_of(std::string_view message) {
  std::string essence = lower(message);
  std::erase_if(essence, [](char letter) { return letter == '"' || letter == '\''; });
  return join(split(essence), " ");
}

// The anchors to which the table of messages leads. The words may have a whole message, or be most of one.
Strings anchors_for(const std::string& words) {
  constexpr std::size_t shortest_part = 12;
  const std::string typed = essence_of(words);
  Strings anchors;
  for (const auto& row : split(before(embedded_troubleshooting, "\n## "), "\n")) {
    const auto fits = [&](const std::string& message) {
      return contains(typed, essence_of(message)) ||
             (typed.size() >= shortest_part && contains(essence_of(message), typed));
    };
    if (!row.starts_with("|") || !any_in(pieces_between(row, "`", "`"), fits)) continue;
    for (const auto& anchor : pieces_between(row, "](#", ")")) add_once(anchors, anchor);
  }
  return anchors;
}

std::string anchor_of(const std::string& title) {
  std::string anchor = replace_all(lower(title), " ", "-");
  std::erase_if(anchor, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '_';
  });
  return anchor;
}

std::string without_links(std::string prose) {
  for (auto end = prose.find("]("); end != std::string::npos; end = prose.find("](")) {
    prose.erase(end, prose.find(')', end) + 1 - end);
    prose.erase(prose.rfind('[', end), 1);
  }
  return prose;
}

// Examples and tables keep their lines.
std::string as_plain_text(std::string section, std::size_t width) {
  for (const auto& comment : pieces_between(section, "<!--", "-->\n"))
    section = replace_all(section, "<!--" + comment + "-->\n", "");
  Strings blocks;
  for (std::string rest = section; !rest.empty(); rest = after(after(rest, "```\n"), "```\n")) {
    for (const auto& paragraph : split(replace_all(before(rest, "```\n"), "\n\n", "\f"), "\f"))
      if (const std::string prose(trim(without_links(paragraph))); !prose.empty())
        blocks.push_back(prose.starts_with("|") ? prose + "\n" : reflowed(prose + "\n", width));
    if (const std::string example(trim(before(after(rest, "```\n"), "```\n"))); !example.empty())
      blocks.push_back("  " + replace_all(example, "\n", "\n  ") + "\n");
  }
  return join(blocks, "\n");
}

std::string section_at(const std::string& anchor, std::size_t width) {
  for (const auto& section : split(replace_all(embedded_troubleshooting, "\n##", "\n\f"), "\f"))
    if (const std::string title = after(before(section, "\n"), " "); anchor_of(title) == anchor)
      return as_plain_text(title + "\n" + after(section, "\n"), width);
  return "";
}

}  // namespace

std::string explain(const std::string& words) {
  constexpr std::size_t longest_message = 1U << 20U;
  const std::size_t width = width_of(STDOUT_FILENO);
  const std::string typed(trim(trim(words) == "-" ? read_input("-", longest_message) : words));
  if (const Explanation* page = explanation_of(lower(typed)))
    return reflowed(text("{}: {}\n\n{}\n", page->code, page->title, page->body), width);
  Strings sections;
  for (const auto& anchor : anchors_for(typed)) sections.push_back(section_at(anchor, width));
  if (!sections.empty()) return join(sections, "\n");
  if (split(typed).size() == 1)
    throw Error("unknown finding code '{}'; clustercheck --list-checks -v lists them", shorten(typed, 100));
  throw Error(
      "that message is not among those that clustercheck knows; to find its cause, put clustercheck -- "
      "before the launch line");
}

}  // namespace cc
