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

std::string_view name_at(std::string_view content, std::size_t offset) {
  const std::string_view rest = offset < content.size() ? content.substr(offset, 8192) : "";
  return rest.substr(0, rest.find('\0'));
}

std::string string_at(std::string_view content, std::size_t offset) {
  return std::string(name_at(content, offset));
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
  const auto value_of_tag = [&](Elf64_Sxword tag) {
    const auto found = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
    return found == entries.end() ? 0 : found->d_un.d_val;
  };
  const auto table = [&](Elf64_Sxword start_tag, Elf64_Sxword size_tag) {
    const std::size_t start = file_offset(segments, value_of_tag(start_tag));
    const std::size_t size = value_of_tag(size_tag);
    return lies_within(content, start, size) ? content.substr(start, size) : "";
  };
  elf.dynamic_names = table(DT_STRTAB, DT_STRSZ);
  elf.data_relocations = table(DT_RELA, DT_RELASZ);
  elf.call_relocations = table(DT_JMPREL, DT_PLTRELSZ);
  elf.binds_now = (value_of_tag(DT_FLAGS) & DF_BIND_NOW) != 0 || (value_of_tag(DT_FLAGS_1) & DF_1_NOW) != 0;
  for (const auto& entry : entries) {
    if (entry.d_tag == DT_BIND_NOW) elf.binds_now = true;
    if (entry.d_tag == DT_NEEDED) elf.needed.push_back(string_at(content, strings + entry.d_un.d_val));
    if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT) elf.has_auditor = true;
    if (entry.d_tag == DT_SONAME) elf.soname = string_at(content, strings + entry.d_un.d_val);
    if (entry.d_tag == DT_RPATH) elf.rpath = string_at(content, strings + entry.d_un.d_val);
    if (entry.d_tag == DT_RUNPATH) elf.runpath = string_at(content, strings + entry.d_un.d_val);
  }
}

// A section's content, with the strings that it refers to.
struct Section {
  std::string_view bytes, strings;
};

Section section_of_type(std::string_view content, std::uint32_t type) {
  const auto file = read_at<Elf64_Ehdr>(content, 0);
  if (!is_elf(content) || file.e_ident[EI_CLASS] != ELFCLASS64) return {};
  const auto header_at = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(content, file.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto bytes_of = [&](const Elf64_Shdr& header) {
    return lies_within(content, header.sh_offset, header.sh_size)
               ? content.substr(header.sh_offset, header.sh_size)
               : "";
  };
  for (std::size_t index = 0; index < file.e_shnum; ++index)
    if (const auto header = header_at(index); header.sh_type == type)
      return {bytes_of(header), bytes_of(header_at(header.sh_link))};
  return {};
}

// Visits a chain of records, of which each says how far it is to the next.
template <class Record, class Visit>
void for_each_chained(std::string_view bytes, std::size_t at, Elf64_Word Record::*next, const Visit& visit) {
  constexpr int most_records = 512;
  for (int count = 0; count < most_records && lies_within(bytes, at, sizeof(Record)); ++count) {
    const auto record = read_at<Record>(bytes, at);
    visit(record, at);
    if (record.*next == 0) return;
    at += record.*next;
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
  if (elf.truncated) return elf;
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

// The hash function is that of the GNU hash table.
SymbolTable::Name::Name(std::string_view name) : letters(name), hash(5381) {
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
}

SymbolTable::SymbolTable(std::string_view content) : hashes_(section_of_type(content, SHT_GNU_HASH).bytes) {
  const Section section = section_of_type(content, SHT_DYNSYM);
  symbols_ = section.bytes;
  strings_ = section.strings;
}

bool SymbolTable::is_definition(std::size_t index, const Name& name) const {
  const auto symbol = read_at<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
  return symbol.st_shndx != SHN_UNDEF && name_at(strings_, symbol.st_name) == name.letters;
}

bool SymbolTable::defines(const Name& name) const {
  struct Header {
    std::uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  const std::size_t count = symbols_.size() / sizeof(Elf64_Sym);
  const auto header = read_at<Header>(hashes_, 0);
  if (header.buckets == 0) {
    for (std::size_t index = 0; index < count; ++index)
      if (is_definition(index, name)) return true;
    return false;
  }
  // After the filter come the buckets, and then a hash for each symbol, whose last bit ends a bucket.
  const auto word = [&](std::size_t index) {
    return read_at<std::uint32_t>(
        hashes_, sizeof header + header.filter_words * sizeof(Elf64_Xword) + index * sizeof(std::uint32_t));
  };
  for (std::size_t index = word(name.hash % header.buckets); index != 0 && index < count; ++index) {
    const std::uint32_t hash = word(header.buckets + index - header.first_symbol);
    if ((hash | 1U) == (name.hash | 1U) && is_definition(index, name)) return true;
    if ((hash & 1U) != 0) break;
  }
  return false;
}

std::vector<SymbolTable::Import> SymbolTable::imports() const {
  std::vector<Import> imports;
  for (std::size_t index = 0; index < symbols_.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = read_at<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL)
      imports.push_back({Name(name_at(strings_, symbol.st_name)), index});
  }
  return imports;
}

bool is_bound_at_start(const Elf& elf, const SymbolTable::Import& import) {
  const auto is_named_in = [&](std::string_view relocations) {
    for (std::size_t at = 0; at < relocations.size(); at += sizeof(Elf64_Rela))
      if (ELF64_R_SYM(read_at<Elf64_Rela>(relocations, at).r_info) == import.index) return true;
    return false;
  };
  return is_named_in(elf.data_relocations) || (elf.binds_now && is_named_in(elf.call_relocations));
}

bool defines_symbol(std::string_view content, std::string_view name) {
  return SymbolTable(content).defines(SymbolTable::Name(name));
}

std::vector<VersionNeed> needed_versions(std::string_view content) {
  const Section section = section_of_type(content, SHT_GNU_verneed);
  std::vector<VersionNeed> needs;
  for_each_chained(section.bytes, 0, &Elf64_Verneed::vn_next,
                   [&](const Elf64_Verneed& library, std::size_t at) {
                     for_each_chained(section.bytes, at + library.vn_aux, &Elf64_Vernaux::vna_next,
                                      [&](const Elf64_Vernaux& version, std::size_t) {
                                        if ((version.vna_flags & VER_FLG_WEAK) == 0)
                                          needs.push_back({string_at(section.strings, library.vn_file),
                                                           string_at(section.strings, version.vna_name)});
                                      });
                   });
  return needs;
}

Strings defined_versions(std::string_view content) {
  const Section section = section_of_type(content, SHT_GNU_verdef);
  Strings versions;
  for_each_chained(
      section.bytes, 0, &Elf64_Verdef::vd_next, [&](const Elf64_Verdef& version, std::size_t at) {
        versions.push_back(
            string_at(section.strings, read_at<Elf64_Verdaux>(section.bytes, at + version.vd_aux).vda_name));
      });
  return versions;
}

std::string built_in_path(std::string_view content, std::string_view ending) {
  const std::size_t at = find_text(content, std::string(ending) + '\0');
  if (at == std::string_view::npos) return "";
  const std::size_t start = content.rfind('\0', at) + 1;
  return content[start] == '/' ? std::string(content.substr(start, at + ending.size() - start)) : "";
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

std::string with_absolute_run_path(std::string content) {
  const Elf elf = read_elf(content);
  for (const std::string& run_path : {elf.rpath, elf.runpath}) {
    const auto place = elf.dynamic_names.find(run_path + '\0');
    if (run_path.empty() || place == std::string_view::npos) continue;
    const Strings kept = without(split(run_path, ":"), [](const auto& one) { return !one.starts_with("/"); });
    const std::string safe = (kept.empty() ? "/" : join(kept, ":")) + '\0';
    content.replace(static_cast<std::size_t>(elf.dynamic_names.data() - content.data()) + place, safe.size(),
                    safe);
  }
  return content;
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
