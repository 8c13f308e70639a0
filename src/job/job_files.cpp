// What --needs and --writes ask for.
#include "job/job_builder.hpp"

namespace cc {
namespace {

constexpr std::size_t most_job_files = 1000;

// As in 4096, 500M, 1.5t and 20GiB. The units are powers of 1024.
std::optional<std::int64_t> bytes_in(const std::string& size) {
  constexpr double most_bytes = 0x1p62;
  const std::string number = size.substr(0, size.find_first_not_of("0123456789."));
  const std::string unit = lower(size.substr(number.size()));
  char* end = nullptr;
  double bytes = std::strtod(number.c_str(), &end);
  if (number.empty() || *end != '\0') return std::nullopt;
  for (const std::string letter : {"", "k", "m", "g", "t"}) {
    if (unit == letter || unit == letter + "b" || (!letter.empty() && unit == letter + "ib"))
      return bytes < most_bytes ? std::optional(static_cast<std::int64_t>(bytes)) : std::nullopt;
    bytes *= 1024;
  }
  return std::nullopt;
}

// No shell has seen the configuration file, or the path in --needs=~/data.
std::string with_home_expanded(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? expand_home(path) : path;
}

// What follows the last colon is the size, unless the whole word is plainly a folder.
WrittenFolder read_written_folder(const std::string& word) {
  const std::string whole = with_home_expanded(word);
  const auto colon = whole.rfind(':');
  if (colon == std::string::npos) return {whole};
  const std::string size = whole.substr(colon + 1);
  const std::optional<std::int64_t> bytes = bytes_in(size);
  // The folder's mount may hang, so the disk is asked only about a word that is in doubt.
  const bool has_unit = bytes && !to_integer(size);
  if (contains(size, "/") || (!has_unit && Root().exists(whole + "/."))) return {whole};
  if (!bytes)
    throw BadUsage(
        "--writes {}: '{}' is not a size such as 500M, 20G or 1.5T; if the colon is part of the "
        "folder's name, end the name with a slash",
        shorten(word, 200), shorten(size, 40));
  if (colon == 0)
    throw BadUsage("--writes {0}: no folder is named; for the working directory, write .{0}", word);
  return {with_home_expanded(whole.substr(0, colon)), *bytes};
}

}  // namespace

JobFiles read_job_files(const Options& options) {
  if (options.needs.size() + options.writes.size() > most_job_files)
    throw BadUsage("--needs and --writes name more than {} paths; name their folders instead",
                   most_job_files);
  JobFiles files;
  for (const auto& path : options.needs) files.needs.emplace_back(with_home_expanded(path));
  for (const auto& word : options.writes) files.writes.push_back(read_written_folder(word));
  return files;
}

// Goes by the names, since looking at every path here could hang the run.
Strings needs_named_like_outputs(const Options& options, const Job& job) {
  Strings outputs{options.save, options.state, options.write_hostfile, options.write_fixes};
  for (const auto& report : options.reports) outputs.push_back(after(report, "="));
  Strings paths;
  for (const auto& need : job.files.needs) {
    if (!any_in(outputs, [&](const auto& output) { return base_name(output) == base_name(need); })) continue;
    paths.push_back(need);
    for (const Program& program : job.launch.programs)
      paths.push_back(job.launch.directory_of(program) + "/" + need);
  }
  return paths;
}

}  // namespace cc
