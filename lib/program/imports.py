"""Tells what a Python program would import, without running or importing any of it.

The program's own interpreter runs this as: python -S -B -c THIS site|no-site script|module|code TARGET PYTHONPATH [RUNNER]
RUNNER is a module that is imported first, as with -m mpi4py.futures.
It prints lines of a word and a value. It imports only what is built in, since a file of the user's
could take the place of anything else. For the same reason the user's folders never enter sys.path.
"""
import sys
import _ast
import posix

MOST_OWN_MODULES = 200
# Lines of .pth files that are known to make no module findable, but for setuptools' distutils.
PLAIN_HOOKS = ("_distutils_hack", "_virtualenv", "coverage", "COV_CORE", "has_mfs")
# Code that has none of these does not change what can be imported.
PATH_WORDS = (b"sys.path", b"addsitedir", b"sys.modules", b"import path")
HOOK_WORDS = PATH_WORDS + (b"meta_path", b"path_hooks", b"runpy", b"__import__ =")

own_folders = []  # searched before sys.path
hooks = []  # the lines of .pth files that Python would execute


def say(word: str, value: str) -> None:
    sys.stdout.write("\n@" + word + " " + value + "\n")


def find(name: str) -> object:
    """Finds a top-level module, which runs none of its code."""
    for finder in sys.meta_path:
        folders = own_folders + sys.path if finder.__name__ == "PathFinder" else None
        spec = finder.find_spec(name, folders)
        if spec is not None:
            return spec
    return None


def imported_by(statement: _ast.AST) -> list:
    if isinstance(statement, _ast.Import):
        return [alias.name.split(".")[0] for alias in statement.names]
    if isinstance(statement, _ast.ImportFrom) and statement.level == 0:
        return [statement.module.split(".")[0]]
    return []


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def editable_finder_in(hook: str) -> bytes:
    """The source of the finder that `pip install -e` leaves, which lists its modules; else nothing."""
    name = hook.split(";")[0].split()[-1]
    spec = find(name) if name.startswith("__editable__") else None
    return read(spec.origin) if spec else b""


def is_found_by_hook(name: str) -> bool:
    if name == "distutils" and any("_distutils_hack" in hook for hook in hooks):
        return True
    return any(repr(name).encode() in editable_finder_in(hook) for hook in hooks)


def sources_of(name: str) -> list:
    """The files of an installed module or package, without its subpackages. Python's own have none."""
    spec = find(name)
    if spec is None or "-packages/" not in (spec.origin or ""):
        return []
    folders = spec.submodule_search_locations or []
    files = [folder + "/" + file for folder in folders for file in posix.listdir(folder) if file.endswith(".py")]
    return files or [spec.origin]


def may_add_modules(hook: str) -> bool:
    """By the line's own words, and those of the modules that it names."""
    if editable_finder_in(hook) or any(word in hook for word in PLAIN_HOOKS):
        return False
    names = set("".join(letter if letter.isalnum() or letter == "_" else " " for letter in hook).split())
    files = [file for name in names for file in sources_of(name)]
    if not all(file.endswith(".py") for file in files):
        return True
    return any(word in source for source in [hook.encode(), *map(read, files)] for word in HOOK_WORDS)


class Reader:
    def __init__(self, folder: str) -> None:
        self.folder = folder  # the program's own modules are in it
        self.seen = set()
        self.certainty = "after_path_change" if any(map(may_add_modules, hooks)) else "certain"
        self.mentions_mpi4py = False

    def follow(self, name: str) -> None:
        if name in self.seen or name in sys.modules:
            return
        self.seen.add(name)
        spec = find(name)
        if spec is None:
            if not is_found_by_hook(name):
                say("missing", name + " " + self.certainty)
        elif spec.origin in (self.folder + "/" + name + ".py", self.folder + "/" + name + "/__init__.py"):
            if len(self.seen) < MOST_OWN_MODULES:
                self.scan(read(spec.origin), spec.origin)
            self.doubt()

    def doubt(self) -> None:
        if self.certainty == "certain":
            self.certainty = "after_own_code"

    def scan(self, source: bytes, path: str) -> None:
        self.mentions_mpi4py |= b"import mpi4py" in source or b"from mpi4py" in source
        changes_path = any(words in source for words in PATH_WORDS)
        for statement in compile(source, path, "exec", _ast.PyCF_ONLY_AST).body:
            for name in imported_by(statement):
                self.follow(name)
            if isinstance(statement, (_ast.Import, _ast.ImportFrom)):
                continue
            is_docstring = isinstance(statement, _ast.Expr) and type(statement.value).__name__ in ("Str", "Constant")
            if changes_path and not is_docstring:
                self.certainty = "after_path_change"
            elif not is_docstring:
                self.doubt()


def report_mpi4py() -> None:
    """A build that holds several libraries chooses among them when it is imported, so nothing is said of it."""
    spec = find("mpi4py")
    for folder in spec and spec.submodule_search_locations or []:
        libraries = [name for name in posix.listdir(folder) if name.startswith("MPI.") and name.endswith(".so")]
        if len(libraries) == 1:
            say("mpi4py", folder + "/" + libraries[0])


def main(site_mode: str, kind: str, target: str, python_path: str, runner: str = "") -> None:
    adds_folder = sys.path[:1] == [""]
    if adds_folder:
        del sys.path[0]
    if site_mode == "site":
        import site
        site.execsitecustomize = site.execusercustomize = lambda: None
        site.exec = hooks.append
        site.main()
    say("prefix", sys.prefix)
    folder = target.rpartition("/")[0] if kind == "script" else posix.getcwd()
    if adds_folder:
        own_folders.append(folder)
    if python_path:
        own_folders.extend(entry or posix.getcwd() for entry in python_path.split(":"))
    reader = Reader(folder)
    try:
        if runner:
            reader.follow(runner)
        if kind == "module":
            reader.follow(target.split(".")[0])
        else:
            reader.scan(read(target) if kind == "script" else target.encode(), target)
    except SyntaxError as error:
        say("syntax",
            "Python %d.%d rejects line %s of %s: %s" % (sys.version_info[:2] + (error.lineno, error.filename, error.msg)))
    if reader.mentions_mpi4py or "mpi4py" in reader.seen:
        report_mpi4py()


main(*sys.argv[1:])
