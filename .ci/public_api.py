"""Prints the public API that rustdoc's pages show, a sorted line for each signature.

Usage: public_api.py target/doc/linreg
"""

import html
import re
import sys
from pathlib import Path

SIGNATURE = re.compile(r'<(pre|h3|h4) class="(?:rust item-decl|code-header)">(.*?)</\1>', re.DOTALL)
# What the compiler or a dependency implements for every type is not ours to keep stable.
NOT_OURS = re.compile(r'<h2 id="(?:synthetic-implementations|blanket-implementations)"')
DEREF = re.compile(r'<h2 id="deref-methods.*?(?=<h2 id=)', re.DOTALL)


def text(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|ⓘ", "", markup).replace("<div", " <div")
    words = html.unescape(re.sub(r"<[^>]*>", "", markup)).split()
    return " ".join(words).replace("( ", "(").replace(", )", ")")


def signatures(page: str) -> set[str]:
    """Each declaration and method of one page, with the header of a trait's implementation
    in place of its methods."""
    page = NOT_OURS.split(DEREF.sub("", page))[0]
    found, is_in_trait_impl = set(), False
    for tag, markup in SIGNATURE.findall(page):
        line = text(markup)
        if tag == "h3":
            is_in_trait_impl = " for " in line
        if is_in_trait_impl == (tag == "h3"):
            found.add(line)
    return found


def main() -> None:
    root = Path(sys.argv[1])
    for path in sorted(root.rglob("*.*.html")):
        item = "::".join([*path.parent.relative_to(root).parts, path.name.split(".")[1]])
        for line in sorted(signatures(path.read_text(encoding="utf-8"))):
            print(f"{item}: {line}")


if __name__ == "__main__":
    main()
