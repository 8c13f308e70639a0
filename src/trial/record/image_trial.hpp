// A trial launch inside an image. The gate finds what to launch, and the check trial judges the result.
#pragma once

#include "clustercheck/operation.hpp"
#include "trial/record/result.hpp"

namespace cc {

// How a user comes to launch with one MPI. It holds no value of a variable, since it is saved.
struct ImageLaunch {
  struct Module {
    FilePath file, folder;  // the folder is the one for MODULEPATH
    FilePath name;
    bool is_typed = false;  // the user loads it, and not another module
    CC_FIELDS(file, folder, name, is_typed)
  };
  FilePath launcher;
  OwnWord<> kind;               // as for --mpi
  std::string library;          // the name by which programs must find it; "" if they have a run path
  std::vector<Module> modules;  // in the order of loading
  // For LD_LIBRARY_PATH, where no module that is understood says that.
  std::vector<FilePath> libraries;
  std::vector<FilePath> folders;  // all that hold its files
  FilePath script;                // of its makers, which sets its variables
  bool is_guess = false;          // without the image's own module command, the settings may be wrong
  bool needs_mounts = false;      // some of its libraries are not in the image
  CC_FIELDS(launcher, kind, library, modules, libraries, folders, script, is_guess, needs_mounts)
};

struct ImageTrialRequest {
  std::string root, mpi, subject;  // the last two are for ImageTrial
  ImageLaunch launch;
  int timeout_ms = 0;
  bool has_known_fault = false;  // then no experiments are made
  CC_FIELDS(root, mpi, subject, launch, timeout_ms, has_known_fault)
};

struct ImageTrial {
  struct Line {
    Quotation label, text;
    CC_FIELDS(label, text)
  };
  Version mpi;       // for people
  FilePath subject;  // for findings
  TrialEnding ending = TrialEnding::not_run;
  Quotation account;  // the finding's message, or why the trial was not decided
  std::vector<Line> details;
  Quotation fix;
  std::string doubt;  // why a real launch may run although this one failed
  bool has_known_fault = false;
  CC_FIELDS(mpi, subject, ending, account, details, fix, doubt, has_known_fault)
};

// Its labels count from 0.
inline constexpr Operation<ImageTrialRequest, ImageTrial> image_trial_operation{"trial.image"};

constexpr int ranks_in_image = 2;

// The program's hidden mode, in which it makes the trial inside the image and prints an ImageTrial. Its
// second argument is an InnerTrialRequest.
constexpr const char* inner_trial_option = "--try-in-image";
// What the module command said if it failed. Only the inside knows the secrets that this may hold.
constexpr const char* module_failure_variable = "CLUSTERCHECK_MODULE_FAILURE";
struct InnerTrialRequest {
  std::string launcher, kind, library;  // as in ImageLaunch
  int timeout_ms = 0, deadline_ms = 0;
  bool has_known_fault = false;
  CC_FIELDS(launcher, kind, library, timeout_ms, deadline_ms, has_known_fault)
};

}  // namespace cc
