"""`python -m tileplan.tune`: gets a plan, then writes it down or times it."""

import argparse
import functools
import shlex
import sys
import time
from collections.abc import Sequence
from contextlib import closing

from tileplan._drafts import Output
from tileplan.tune import arguments, summary
from tileplan.tune.bundle import is_bundle, is_list, make_bundle
from tileplan.tune.compilers import Compilers, spare_cores
from tileplan.tune.export import Export, read_export
from tileplan.tune.machine import installed_kernels
from tileplan.tune.plan import ENGINES, Plan, TuneError
from tileplan.tune.progress import Progress
from tileplan.tune.results import Results
from tileplan.tune.sweep import Sweep, duration
from tileplan.tune.worker import Worker, open_bench

_INTERRUPTED = 130
_CAUSES_SHOWN = 5


def main(
    argv: Sequence[str] | None = None, bundled_list: bytes | None = None, refuses_harm: bool = False
) -> None:
    args = arguments.parse(argv, is_bundle=bundled_list is not None)
    try:
        if args.write_list or args.bundle:
            _write(args)
        else:
            timed = _time(_get_plan(args, bundled_list), args)
            if refuses_harm and (harmed := summary.harmed_weights(timed)):
                raise TuneError(f"the export does harm to {'; '.join(harmed)}; delete those files")
    except (TuneError, OSError) as error:
        sys.exit(f"tileplan.tune: {error}")
    except KeyboardInterrupt:
        print("tileplan.tune: interrupted; the same command resumes", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def _get_plan(args: argparse.Namespace, bundled_list: bytes | None) -> Plan:
    if args.from_list:
        return Plan.from_json(args.from_list.read_bytes(), str(args.from_list))
    if bundled_list is not None:
        return Plan.from_json(bundled_list, "the bundle's list")
    from tileplan.tune.planning import make_plan  # A bundle has no client to import.

    export = read_export(args.export, args.tokens) if args.export else Export()
    for notice in export.notices:
        print(f"tileplan.tune: {notice}", file=sys.stderr)
    engines = (args.engine, export.engine, installed_kernels(), "vllm")
    with Progress("tileplan.tune", "choosing the configs"):
        plan = make_plan(
            list(dict.fromkeys([*export.configs, *args.shapes])),
            args.top_k,
            server=args.server,
            device=args.device,
            cu_count=args.cu_count,
            triton_version=args.triton_version,
            exported=export.configs,
            baseline=next(engine for engine in engines if engine in ENGINES),
        )
    export.check(plan.target)
    return plan


def _write(args: argparse.Namespace) -> None:
    list_file = args.write_list and Output(args.write_list, "a list", is_list, args.force)
    bundle_file = args.bundle and Output(args.bundle, "a bundle", is_bundle, args.force)
    plan = _get_plan(args, None)
    print(f"{plan.config_count} configs of {len(plan.jobs)} problems, for {plan.target.device}.")
    if args.write_list:
        list_file.write(plan.to_json().encode())
        name = shlex.quote(args.write_list.name)
        print(f"On the GPU machine, run: python -m tileplan.tune --from-list {name}")
    if args.bundle:
        bundle_file.write(make_bundle(plan))
        print(f"On the GPU machine, run: python {shlex.quote(args.bundle.name)}")


def _time(plan: Plan, args: argparse.Namespace) -> list[summary.Timed]:
    started = time.monotonic()
    start = functools.partial(open_bench, args.engine or installed_kernels(plan.baseline))
    with closing(Worker(start, args.timeout_s)) as worker:
        with Progress("tileplan.tune", "loading torch and Triton"):
            machine = worker.wait_until_ready()
        for doubt in machine.check(plan.target):
            print(f"tileplan.tune: warning: {doubt}", file=sys.stderr)
        with closing(Results(args.output, interpreted=machine.gpu is None)) as results:
            place = machine.gpu.name if machine.gpu else "Triton's interpreter"
            print(f"Timing {machine.kernels}'s kernels on {place}, into {args.output}", flush=True)
            sweep = Sweep(plan, machine, results, args.retry_failed)
            count = spare_cores() if args.compilers is None else args.compilers
            # The interpreter compiles nothing.
            count = min(count, sweep.left_count) if machine.gpu else 0
            with closing(Compilers(start, args.timeout_s, count)) as compilers:
                sweep.run(worker, compilers, args.time_limit_s and started + args.time_limit_s)
    timed = [summary.Timed(job, sweep.outcomes(job)) for job in plan.jobs]
    print(summary.describe(timed, ENGINES[plan.baseline]))
    failed_count = sweep.failures.total()
    known_count = plan.config_count - sweep.timed_count - failed_count - sweep.left_count
    print(
        f"Tuning took {duration(time.monotonic() - started)}: {sweep.timed_count} configs timed, "
        f"{failed_count} failed, {known_count} already in the file."
    )
    for cause, count in sweep.failures.most_common(_CAUSES_SHOWN):
        print(f"  {count} failed: {cause}")
    if sweep.left_count:
        print(f"The time limit left {sweep.left_count} configs; the same command resumes.")
    if hopeless_count := sum(each.has_failed for each in timed):
        raise TuneError(
            f"{hopeless_count} of {len(plan.jobs)} problems have no time; "
            f"{args.output} has the causes, and --retry-failed tries them again"
        )
    if machine.gpu:
        print(f"Next: tileplan evaluate {shlex.quote(str(args.output))}")
    return timed
