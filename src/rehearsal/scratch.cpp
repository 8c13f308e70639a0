#include "rehearsal/scratch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "rehearsal/rehearsal.hpp"

namespace cc::rehearsal {

Scratch::Scratch(const std::string& folder)
    : folder_(folder), directory_(open(folder.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {
  if (!directory_) throw Error("the scratch folder cannot be opened: {}", errno_text());
}

std::string Scratch::next_name() {
  if (sizes_.size() > caps::made_files) throw CapReached("the limit of {} new files", caps::made_files);
  sizes_.push_back(0);
  return std::to_string(sizes_.size() - 1);
}

void Scratch::require(bool has_worked) const {
  if (!has_worked) throw CapReached("the end of the room in {} ({})", dir_name(folder_), errno_text());
}

int Scratch::make_file() {
  require(mknodat(directory_.get(), next_name().c_str(), S_IFREG | 0600, 0) == 0);
  return static_cast<int>(sizes_.size()) - 1;
}

int Scratch::make_folder() {
  require(mkdirat(directory_.get(), next_name().c_str(), 0700) == 0);
  return static_cast<int>(sizes_.size()) - 1;
}

int Scratch::make_fifo() {
  require(mkfifoat(directory_.get(), next_name().c_str(), 0600) == 0);
  return static_cast<int>(sizes_.size()) - 1;
}

Fd Scratch::open_to_write(int number) const {
  return Fd(openat(directory_.get(), std::to_string(number).c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
}

void Scratch::write(int number, std::string_view content) {
  require(write_all(open_to_write(number).get(), content));
  measure(number);
}

void Scratch::resize(int number, off_t size) const {
  require(ftruncate(open_to_write(number).get(), std::min<off_t>(size, caps::file)) == 0);
}

// The owner keeps the access that the supervisor needs.
void Scratch::set_mode(int number, mode_t mode) const {
  const mode_t needed = S_ISDIR(mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
  fchmodat(directory_.get(), std::to_string(number).c_str(), (mode & ACCESSPERMS) | needed, 0);
}

void Scratch::measure(int number) {
  struct stat status {};
  fstatat(directory_.get(), std::to_string(number).c_str(), &status, AT_SYMLINK_NOFOLLOW);
  total_ += status.st_size - std::exchange(sizes_[number], status.st_size);
  if (total_ > caps::scratch) throw CapReached("the limit of {} of new files", size_text(caps::scratch));
}

void Scratch::note_opening(int number) {
  constexpr std::size_t most_latest = 4;
  for (const int earlier : latest_) measure(earlier);
  latest_.push_back(number);
  if (latest_.size() > most_latest) latest_.pop_front();
}

void Scratch::measure_all() {
  for (int number = 1; number < std::ssize(sizes_); ++number) measure(number);
}

}  // namespace cc::rehearsal
