"""Prepares a public header for Doxygen, and prints it. Every line keeps its number, so warnings point to the source."""

import re
import sys
from pathlib import Path

# A destructor, a copy or move operation, or a defaulted default constructor.
SPECIAL_MEMBER = re.compile(
    r"""\s+(?:constexpr\ |virtual\ )?(?:
        ~\w+\(\)
      | (?P<constructed>\w+)\((?:const\ )?(?P=constructed)&&?(?:\ \w+)?\)
      | (?P<assigned>\w+)&\ operator=\((?:const\ )?(?P=assigned)\b
      | \w+\(\)(?:\ noexcept)?\ =\ (?:default|delete);
    )""",
    re.VERBOSE,
)
# Doxygen would complain of a union among the private members, and of a template whose own header it has not read.
PRIVATE_SECTION = re.compile(r"^( *) private:\n.*?(?=^\1(?:};| public:| protected:))", re.MULTILINE | re.DOTALL)
FOREIGN_SPECIALIZATION = re.compile(
    r"^template <[^\n]*>\n(?:struct (?:std|fmt)::.*?};|inline constexpr bool std::.*?;)$", re.MULTILINE | re.DOTALL
)
# Doxygen says nothing when a concept, an empty class or a namespace has no comment.
CONCEPT_OR_EMPTY_CLASS = re.compile(r"\s*(?:concept |(?:class|struct) .*\{\};)")
NAMESPACE = re.compile(r"^namespace (?!.*detail)(?:dunlin::)?([\w:]+) \{", re.MULTILINE)


def blank(code: re.Match[str]) -> str:
    return "\n" * code[0].count("\n")


def mark(line: str) -> str:
    """Returns what to put before a line that has no comment."""
    if SPECIAL_MEMBER.match(line):
        return "/** @private */"  # it needs no comment, and is shown only if it has one
    if CONCEPT_OR_EMPTY_CLASS.match(line):
        return "/** @this_name_needs_a_comment */ "  # an unknown command is a warning
    return ""


def prepare(header: str) -> str:
    header = FOREIGN_SPECIALIZATION.sub(blank, PRIVATE_SECTION.sub(blank, header))
    lines = []
    follows_comment = False
    for line in header.splitlines(keepends=True):
        lines.append(line if follows_comment else mark(line) + line)
        if not line.lstrip().startswith("template <"):
            follows_comment = line.lstrip().startswith("///")

    # Doxygen checks a header's macros only if the header has a @file comment, so every header gets one. That comment
    # links to each namespace, because a link to a namespace that has no comment is a warning.
    namespaces = sorted(set(NAMESPACE.findall(header)) - {"dunlin"})
    links = " ".join(f"See the namespace @ref dunlin::{name}." for name in namespaces)
    return "".join(lines) + f"/** @file\n@details {links} */\n"


if __name__ == "__main__":
    sys.stdout.write(prepare(Path(sys.argv[1]).read_text(encoding="utf-8")))
