#include "mpi/elf.hpp"

#include <elf.h>

#include <cstring>

namespace cc::checks::mpi {
namespace {

template <class Record>
Record read_at(std::string_view content, std::size_t offset) {
  Record record{};
  if (offset <= content.size() && content.size() - offset >= sizeof record)
    std::memcpy(&record, content.data() + offset, sizeof record);
  return record;
}

bool is_version(std::string_view word) {
  const Strings parts = split(word, ".");
  return parts.size() == 3 && std::count(word.begin(), word.end(), '.') == 2 && to_integer(parts[0]) &&
         to_integer(parts[1]) && is_digit(parts[2][0]) &&
         parts[2].find_first_not_of("0123456789abcr") == std::string::npos;
}

}  // namespace

bool is_elf(std::string_view content) { return content.starts_with(ELFMAG); }

std::string interpreter_of(std::string_view content) {
  if (content.starts_with("#!")) {
    // A carriage return stays part of the name, as it does for the kernel.
    const Strings words = split(before(content.substr(2, 256), "\n"), " \t");
    return words.empty() ? "" : words.front();
  }
  const auto header = read_at<Elf64_Ehdr>(content, 0);
  if (!is_elf(content) || header.e_ident[EI_CLASS] != ELFCLASS64) return "";
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = read_at<Elf64_Phdr>(content, header.e_phoff + index * header.e_phentsize);
    if (segment.p_type == PT_INTERP && segment.p_offset < content.size())
      return before(content.substr(segment.p_offset, std::min<std::size_t>(segment.p_filesz, 4096)),
                    {"\0", 1});
  }
  return "";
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

}  // namespace cc::checks::mpi
