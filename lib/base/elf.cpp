#include "lib/base/elf.hpp"

#include <elf.h>

#include <cstring>

// This program's own header, which the linker provides.
extern "C" const Elf64_Ehdr __ehdr_start;  // NOLINT(readability-identifier-naming)

namespace cc {
namespace {

bool lies_within(std::string_view content, std::size_t offset, std::size_t size) {
  return offset <= content.size() && size <= content.size() - offset;
}

template <class Record>
Record read_at(std::string_view content, std::size_t offset) {
  Record record{};
  if (lies_within(content, offset, sizeof record)) std::memcpy(&record, &content[offset], sizeof record);
  return record;
}

std::string string_at(std::string_view content, std::size_t offset) {
  return offset < content.size() ? before(content.substr(offset, 8192), {"\0", 1}) : "";
}

std::size_t file_offset(const std::vector<Elf64_Phdr>& segments, std::size_t address) {
  for (const auto& segment : segments)
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  return 0;
}

void read_dynamic_section(std::string_view content, const std::vector<Elf64_Phdr>& segments,
                          std::size_t offset, Elf& elf) {
  constexpr std::size_t most_entries = 2048;
  std::vector<Elf64_Dyn> entries;
  std::size_t strings = 0;
  while (entries.size() < most_entries) {
    const auto entry = read_at<Elf64_Dyn>(content, offset + entries.size() * sizeof(Elf64_Dyn));
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) strings = file_offset(segments, entry.d_un.d_ptr);
    entries.push_back(entry);
  }
  for (const auto& entry : entries) {
    if (entry.d_tag == DT_NEEDED) elf.needed.push_back(string_at(content, strings + entry.d_un.d_val));
    if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT) elf.has_auditor = true;
    if (entry.d_tag == DT_STRSZ && lies_within(content, strings, entry.d_un.d_val))
      elf.dynamic_names = content.substr(strings, entry.d_un.d_val);
    if (entry.d_tag == DT_SONAME) elf.soname = string_at(content, strings + entry.d_un.d_val);
    if (entry.d_tag == DT_RPATH) elf.rpath = string_at(content, strings + entry.d_un.d_val);
    if (entry.d_tag == DT_RUNPATH) elf.runpath = string_at(content, strings + entry.d_un.d_val);
  }
}

bool is_version(std::string_view word) {
  const Strings parts = split(word, ".");
  return parts.size() == 3 && std::count(word.begin(), word.end(), '.') == 2 && to_integer(parts[0]) &&
         to_integer(parts[1]) && is_digit(parts[2][0]) &&
         parts[2].find_first_not_of("0123456789abcr") == std::string::npos;
}

}  // namespace

bool is_elf(std::string_view content) { return content.starts_with(ELFMAG); }

Elf read_elf(std::string_view content) {
  Elf elf;
  const auto header = read_at<Elf64_Ehdr>(content, 0);
  if (!is_elf(content)) return elf;
  elf.truncated = content.size() < sizeof(Elf32_Ehdr);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return elf;
  elf.foreign = header.e_machine != __ehdr_start.e_machine;
  elf.truncated = !lies_within(content, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  if (elf.foreign || elf.truncated) return elf;
  std::vector<Elf64_Phdr> segments;
  for (std::size_t index = 0; index < header.e_phnum; ++index)
    segments.push_back(read_at<Elf64_Phdr>(content, header.e_phoff + index * sizeof(Elf64_Phdr)));
  for (const auto& segment : segments) {
    if (segment.p_type == PT_LOAD && !lies_within(content, segment.p_offset, segment.p_filesz))
      elf.truncated = true;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && !elf.truncated)
      elf.constants = content.substr(segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_INTERP) elf.loader = string_at(content, segment.p_offset);
  }
  const auto dynamic = std::find_if(segments.begin(), segments.end(),
                                    [](const Elf64_Phdr& segment) { return segment.p_type == PT_DYNAMIC; });
  if (dynamic != segments.end()) read_dynamic_section(content, segments, dynamic->p_offset, elf);
  return elf;
}

Strings interpreter_line(std::string_view content) {
  if (!content.starts_with("#!")) return {};
  // A carriage return stays part of the last word, as it does for the kernel.
  Strings words = split(before(content.substr(2, 254), "\n"), " \t");
  if (words.size() < 2) return words;
  return {words.front(), join({words.begin() + 1, words.end()}, " ")};
}

std::string expand_origin(const std::string& run_path, const std::string& file) {
  return replace_all(replace_all(run_path, "${ORIGIN}", dir_name(file)), "$ORIGIN", dir_name(file));
}

Strings version_strings(std::string_view content) {
  constexpr std::size_t longest = 14;
  Strings versions;
  for (auto dot = content.find('.'); dot != std::string_view::npos; dot = content.find('.', dot + 1)) {
    if (dot < 3 || !is_digit(content[dot - 1])) continue;
    const std::size_t start = is_digit(content[dot - 2]) ? dot - 2 : dot - 1;
    const std::string_view rest = content.substr(start, longest);
    const auto end = rest.find('\0');
    // The linker may put binary data right before a string.
    const auto preceding = static_cast<unsigned char>(content[start - 1]);
    if ((preceding < ' ' || preceding > '~') && end != std::string_view::npos &&
        is_version(rest.substr(0, end)))
      add_once(versions, std::string(rest.substr(0, end)));
  }
  return versions;
}

}  // namespace cc
