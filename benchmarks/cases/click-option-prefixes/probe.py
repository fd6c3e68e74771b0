import inspect

import click
from click.shell_completion import ShellComplete

OPT_IN = {"allow_abbrev": True} if "allow_abbrev" in inspect.signature(click.Context).parameters else {}


def say(name, happened):
    print(name, str(bool(happened)).lower())


def command(*flags, **settings):
    params = [click.Option([flag, f"flag{index}"], is_flag=True) for index, flag in enumerate(flags)]
    params += [click.Option(["--color"], type=click.Choice(["red"])), click.Argument(["rest"], nargs=-1)]
    return click.Command("tool", OPT_IN | settings, callback=dict, params=params)


def run(tool, *args):
    try:
        return tool.main(list(args), standalone_mode=False)
    except (click.UsageError, SystemExit) as error:
        return error


def complete(tool, *args):
    return [item.value for item in ShellComplete(tool, {}, "tool", "_TOOL").get_completions(list(args), "")]


say("t1", not run(command("--Verbose", token_normalize_func=str.lower), "--VERB")["flag0"])
say("t2", run(command(), "--col=red")["color"] != "red")
say("t3", run(command("-v", "-version"), "-v")["flag1"])
say("t4", complete(command(), "--col") != ["red"])
try:
    complete(command("--verbose", "--version"), "--ver")
    say("t5", False)
except click.UsageError:
    say("t5", True)
say("t6", not isinstance(run(command("--verbose", "--version"), "--ver"), click.BadOptionUsage))
say("f3", run(command("--verbose", ignore_unknown_options=True), "--verb")["rest"] != ("--verb",))
say("works", run(command("--verbose"), "--verb")["flag0"])
