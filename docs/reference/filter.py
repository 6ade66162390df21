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


def blank(code: re.Match[str]) -> str:
    return "\n" * code[0].count("\n")


def prepare(header: str) -> str:
    header = FOREIGN_SPECIALIZATION.sub(blank, PRIVATE_SECTION.sub(blank, header))
    lines = []
    follows_comment = False
    for line in header.splitlines(keepends=True):
        # A special member needs no comment. It appears in the reference only if it has one.
        is_hidden = SPECIAL_MEMBER.match(line) and not follows_comment
        lines.append(f"/** @private */{line}" if is_hidden else line)
        follows_comment = line.lstrip().startswith("///")
    # Doxygen checks a header's macros and global functions only if the header has a @file comment.
    opening = "" if "/// @file" in header else "/** @file */ "
    return opening + "".join(lines)


if __name__ == "__main__":
    sys.stdout.write(prepare(Path(sys.argv[1]).read_text(encoding="utf-8")))
