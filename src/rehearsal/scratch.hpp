// The scratch folder. This is the supervisor's only code that changes a file, and it takes no path: the
// folder holds only numbered files, empty folders and FIFOs, and never a link. Names exist only in the Tree.
#pragma once

#include <deque>

#include "lib/base/files.hpp"

namespace cc::rehearsal {

// It ends the rehearsal. The message names the cap.
struct CapReached : Error {
  using Error::Error;
};

class Scratch {
 public:
  explicit Scratch(const std::string& folder);

  // These return the new number, and throw CapReached.
  int make_file();
  int make_folder();
  int make_fifo();

  void write(int number, std::string_view content);
  void resize(int number, off_t size) const;
  void set_mode(int number, mode_t mode) const;
  std::string path_of(int number) const { return text("{}/{}", folder_, number); }

  // The script writes through its descriptors, so sizes are looked up: those of the latest files whenever one
  // is opened, and all of them now and then. Both throw CapReached.
  void note_opening(int number);
  void measure_all();

 private:
  std::string next_name();
  Fd open_to_write(int number) const;
  void require(bool has_worked) const;
  void measure(int number);

  std::string folder_;
  Fd directory_;
  std::vector<off_t> sizes_{0};  // by number, from 1 on
  std::int64_t total_ = 0;
  std::deque<int> latest_;
};

}  // namespace cc::rehearsal
