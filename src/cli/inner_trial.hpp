// The inside of --image --trial: this program, run in the image, makes an ordinary trial on that one host.
#pragma once

#include <string>

namespace cc {

// Takes an InnerTrialRequest, and prints an ImageTrial. Throws Error.
int make_inner_trial(const std::string& request);

}  // namespace cc
