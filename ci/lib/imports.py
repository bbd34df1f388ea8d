"""Holds a crate's files to its layers: a folder uses only those below it, and no files import each other in a loop.

Usage: imports.py SRC LAYER...   from the top down; folders that share a layer are joined by commas.
"""

import graphlib
import re
import sys
from pathlib import Path

Module = tuple[str, ...]

NOT_CODE = re.compile(r'//[^\n]*|pub\(in [\w:]+\)|r#".*?"#|\'"\'|"(?:[^"\\]|\\.)*"|#\[cfg\(test\)\]\s*mod.*', re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\([\w: ]+\))? )?use ([^;]+);", re.MULTILINE)


def flatten(tree: str) -> list[Module]:
    """`a::{b, c::d}` is `a::b` and `a::c::d`."""
    tree = re.sub(r" as \w+|\s", "", tree).replace(",}", "}")
    while group := re.search(r"([\w:]+)\{([^{}]*)\}", tree):
        tree = tree.replace(group[0], ",".join(group[1] + name for name in group[2].split(",")), 1)
    return [tuple(path.removesuffix("::self").split("::")) for path in tree.split(",")]


class Crate:
    def __init__(self, root: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in root.rglob("*.rs"):
            parts = file.relative_to(root).with_suffix("").parts
            if parts != ("main",):
                self.code[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = NOT_CODE.sub("", file.read_text())

    def home(self, module: Module, path: Module, passed: tuple[Module, ...] = ()) -> Module | None:
        """The file that defines what `module` calls `path`, however often it is exported on the way."""
        if not path or path[0] == "*":
            return module
        name, rest = path[0], path[1:]
        step = {"crate": (), "super": module[:-1], "self": module}.get(name, (*module, name))
        if step in self.code:
            return self.home(step, rest)
        if re.search(rf"\b(struct|enum|trait|fn|type|const|static|mod|macro_rules!) {name}\b", self.code[module]):
            return module
        for used in (used for _, tree in USE.findall(self.code[module]) for used in flatten(tree)):
            leads_on = used[-1] in (name, "*") and module not in passed
            if leads_on and (found := self.home(module, (*used[:-1], name, *rest), (*passed, module))):
                return found
        return None if passed or name[0].islower() else module

    def imports(self, module: Module) -> set[Module]:
        code = self.code[module]
        paths = [path for public, tree in USE.findall(code) if not public for path in flatten(tree)]
        body = USE.sub("", code)
        paths += [tuple(path.split("::")) for path in re.findall(r"(?<![\w:])[a-z_]+(?:::\w+)+", body)]
        names = set(re.findall(r"(?<![.\w])\w+", body))
        paths += [(*path[:-1], name) for path in paths if path[-1] == "*" for name in names if name[0].isupper()]
        own = ("crate", "super", "self", *(other[-1] for other in self.code if other and other[:-1] == module))
        homes = (self.home(module, path) for path in paths if path[0] in own)
        return {home for home in homes if home is not None and home != module}


def main(root: str, *layers: str) -> int:
    crate = Crate(Path(root))
    graph = {module: crate.imports(module) for module in crate.code}
    depth = {folder: index for index, layer in enumerate(layers) for folder in layer.split(",")}
    faults = [f"{module[0]} has no layer" for module in graph if len(module) == 1 and module[0] not in depth]
    for module, imported in graph.items():
        for other in imported:
            if module and other and module[0] != other[0] and depth.get(other[0], -1) <= depth.get(module[0], -1):
                faults.append(f"{'/'.join(module)} uses {'/'.join(other)}, which is not below it")
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            break
        except graphlib.CycleError as error:
            loop = error.args[1][::-1]
            faults.append(" imports ".join("/".join(module) or "lib" for module in loop))
            graph[loop[0]].remove(loop[1])
    print("".join(f"error: {root}: {fault}\n" for fault in faults), end="", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
