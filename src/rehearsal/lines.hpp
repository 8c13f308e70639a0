// Which line of the user's script is running. bash says so itself; for other languages the text is searched.
#pragma once

#include "rehearsal/transcript.hpp"

namespace cc::rehearsal {

// In all that a marked bash script starts, it holds "LINE:LINE:FILE": the script's own line, and then that of
// the file which is being sourced, or the script's again. A "+" follows inside a function from elsewhere.
constexpr const char* line_variable = "CLUSTERCHECK_LINE";
// The script with a trap that keeps that variable. No line moves.
std::string with_line_marks(const std::string& script);

class Source {
 public:
  Source(std::string shown_name, const std::string& content, int number);

  Place at(int line) const;
  // The line that has most of the words, and of equal ones the next after the last that was found.
  std::optional<Place> search(const Strings& words);

 private:
  std::string name_;
  int number_;
  Strings lines_;
  std::size_t last_found_ = 0;
};

}  // namespace cc::rehearsal
