"""Each program tells itself to end at an awkward moment. It must clean up, whole, and die."""

import signal
import subprocess
import sys
import textwrap

import pytest

PROGRAM = """
import _imp, contextlib, os, signal, sys, threading, time, weakref
from aflakpy.runtime.termination import uninterrupted, unwinding_on_termination

signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)

def tell(*_):
    signal.raise_signal({number})

def cleaning():
    try:
        yield
    finally:
        time.sleep(0.35)
        print("cleaned", flush=True)

with unwinding_on_termination():
    try:
{work}
        time.sleep(600)
    finally:
{cleanup}
        print("cleaned", flush=True)
"""

# The import system takes its lock just before the `try` that gives it back.
WITH_THE_IMPORT_LOCK = """
def when_locked(frame, event, called):
    if event == "c_return" and called is _imp.acquire_lock and frame.f_code.co_name == "cb":
        sys.setprofile(None)
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, frame)

sys.setprofile(when_locked)
import colorsys
"""
IMPORTING_ON_A_THREAD = """
writer = threading.Thread(target=__import__, args=["wave"])
writer.start()
writer.join()
"""


def ending(work, cleanup="", number=signal.SIGTERM):
    work, cleanup = (textwrap.indent(lines, " " * 8) for lines in (work, cleanup))
    program = PROGRAM.format(work=work, cleanup=cleanup, number=int(number))
    ended = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=30, check=False
    )
    return -ended.returncode, ended.stdout.split()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    "work",
    [
        "tell()",
        "class Thing:\n    __del__ = tell\nThing()",
        "thing = set()\nwatcher = weakref.ref(thing, tell)\ndel thing",
        "with contextlib.suppress(BaseException):\n    tell()",
    ],
    ids=["plainly", "in a finaliser", "in a callback", "under a bare except"],
)
def test_a_signal_ends_the_program_wherever_it_lands(work, number):
    assert ending(work, number=number) == (number, ["cleaned"])


def test_a_signal_during_an_import_leaves_other_threads_able_to_import():
    assert ending(WITH_THE_IMPORT_LOCK, IMPORTING_ON_A_THREAD) == (signal.SIGTERM, ["cleaned"])


@pytest.mark.parametrize(
    "cleanup",
    [
        "time.sleep(0.35)",
        "signal.raise_signal(signal.SIGHUP)",
        "try:\n    os.rmdir('')\nexcept OSError:\n    tell()",
    ],
    ids=["slow", "told again", "told again while it handles an error"],
)
def test_the_cleaning_up_is_not_broken_off(cleanup):
    assert ending("tell()", cleanup) == (signal.SIGTERM, ["cleaned"])


def test_the_cleaning_up_after_ctrl_c_is_not_broken_off():
    assert ending("raise KeyboardInterrupt", "tell()") == (signal.SIGTERM, ["cleaned"])


def test_a_second_ctrl_c_breaks_off_the_cleaning_up_unless_it_comes_at_once():
    assert ending("tell()", "tell()", signal.SIGINT) == (signal.SIGINT, ["cleaned"])
    assert ending("tell()", "time.sleep(0.6)\ntell()", signal.SIGINT) == (signal.SIGINT, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_uninterrupted_step_is_finished_first(number):
    work = "with uninterrupted():\n    tell()\n    print('finished', flush=True)"
    assert ending(work, number=number) == (number, ["finished", "cleaned"])


def test_a_generator_that_is_dropped_on_the_way_out_cleans_up_too():
    assert ending("for _ in cleaning():\n    tell()") == (signal.SIGTERM, ["cleaned"] * 2)
