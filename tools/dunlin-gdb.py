"""Goroutines in gdb, for a live process or a core file.

(gdb) source dunlin-gdb.py
(gdb) info goroutines
(gdb) goroutine 17 [full]
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gdb
import gdb.unwinder

WORD = 8

# What Boost.Context leaves on a suspended stack, a word for each name. A dash stands for a word of no use here.
SAVED_ON_X86 = "- - r12 r13 r14 r15 rbx rbp rip"
SAVED_ON_ARM = "- - - - - - - - x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 pc -"


def number_at(address: int, size: int = WORD) -> int:
    return int.from_bytes(bytes(gdb.selected_inferior().read_memory(address, size)), "little")


def number_in(field: Any) -> int:
    """A field that is a number, a pointer or an enum, or an atomic one."""
    return number_at(int(field.address), field.type.sizeof)


@dataclass(frozen=True)
class Goroutine:
    record: Any

    @property
    def id(self) -> int:
        return number_in(self.record["id"])

    @property
    def activity(self) -> str:
        if self.thread_id is not None:
            return "running"
        return str(self.record["activity"]["_M_i"]).rpartition("::")[2].replace("_", " ")

    @property
    def thread_id(self) -> int | None:
        """Of the thread that is on its stack, which may be blocked, or suspended in the signal handler."""
        machine = self.record["machine"]
        if number_in(machine) == 0 or machine["goroutine_"] != self.record.address:
            return None
        return number_in(machine["probe_"]["id_"])

    @property
    def site(self) -> str:
        location = number_in(self.record["site"])  # The file's name, the function's name, the line.
        file = gdb.Value(number_at(location)).cast(gdb.lookup_type("char").pointer()).string()
        return f"{file}:{number_at(location + 2 * WORD, 4)}"

    def saved_registers(self) -> dict[str, int]:
        is_arm = gdb.selected_inferior().architecture().name().startswith("aarch64")
        names = (SAVED_ON_ARM if is_arm else SAVED_ON_X86).split()
        start = number_in(self.record["fiber"]["context"])
        registers = {name: number_at(start + index * WORD) for index, name in enumerate(names) if name != "-"}
        return registers | {"sp" if is_arm else "rsp": start + len(names) * WORD}


def goroutines() -> Iterator[Goroutine]:
    root = gdb.lookup_global_symbol("dunlin::detail::debugger_root").value()
    if int(root) == 0:
        return
    running = root["running"]["_M_impl"]
    for index in range(int(running["_M_finish"] - running["_M_start"])):
        shards = running["_M_start"][index]["registry_"]["shards_"]["_M_elems"]
        for shard in range(shards.type.strip_typedefs().range()[1] + 1):
            first = record = shards[shard]["records"]["head_"]
            while int(record) != 0:
                if number_in(record["activity"]) != 0:
                    yield Goroutine(record.dereference())
                record = record["list_next"]
                if record == first:
                    break


@dataclass(frozen=True)
class FrameId:
    sp: Any
    pc: Any


class Detour(gdb.unwinder.Unwinder):
    """Says that a thread's innermost frame was called by a parked goroutine. A core file's registers cannot be set."""

    def __init__(self) -> None:
        super().__init__("dunlin")
        self.registers: dict[str, int] = {}

    def __call__(self, frame: Any) -> Any:
        if not self.registers or frame.level() != 0:
            return None
        pointer = gdb.lookup_type("void").pointer()
        caller = frame.create_unwind_info(FrameId(gdb.Value(1).cast(pointer), frame.read_register("pc")))
        for name, value in self.registers.items():
            caller.add_saved_register(name, gdb.Value(value).cast(pointer))
        return caller


DETOUR = Detour()
gdb.unwinder.register_unwinder(None, DETOUR, replace=True)


def show_parked(goroutine: Goroutine, options: str) -> None:
    DETOUR.registers = goroutine.saved_registers()
    gdb.invalidate_cached_frames()
    try:
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        frames = gdb.execute(f"backtrace {options}", to_string=True)
        gdb.write(frames[frames.find(f"\n#{frame.level() + 1} ") + 1 :])
    finally:
        DETOUR.registers = {}
        gdb.invalidate_cached_frames()


class InfoGoroutines(gdb.Command):
    """List the goroutines: id, what each waits for, and where it was started."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        for goroutine in sorted(goroutines(), key=lambda each: each.id):
            gdb.write(f"{goroutine.id:>6}  {goroutine.activity:<12}  {goroutine.site}\n")


class ShowGoroutine(gdb.Command):
    """goroutine ID [OPTIONS]: show its backtrace. The options are those of backtrace, such as full."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        wanted, _, options = argument.strip().partition(" ")
        goroutine = next((each for each in goroutines() if str(each.id) == wanted), None)
        if goroutine is None:
            raise gdb.GdbError(f'There is no goroutine "{wanted}". "info goroutines" lists them.')
        if goroutine.thread_id is not None:
            thread = next(each for each in gdb.selected_inferior().threads() if each.ptid[1] == goroutine.thread_id)
            gdb.execute(f"thread apply {thread.num} backtrace {options}")
        elif number_in(goroutine.record["fiber"]) == 0:
            gdb.write("It has no stack: it hibernates, or has not run yet.\n")
        else:
            show_parked(goroutine, options)


InfoGoroutines("info goroutines", gdb.COMMAND_STATUS)
ShowGoroutine("goroutine", gdb.COMMAND_STACK)
