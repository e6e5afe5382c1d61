"""Filling the jet store, and mending it."""

from collections.abc import Callable, Sequence
from functools import partial

from jqexp.config.load import blamed_on
from jqexp.core.compute import Value
from jqexp.core.errors import InputError
from jqexp.readers.repeats import refuse_repeats
from jqexp.workflow.cache import DamagedPart
from jqexp.workflow.chain import Chunk, SampleError, process
from jqexp.workflow.plan import Plan
from jqexp.workflow.store import read_fingerprints
from jqexp.workflow.workers import Job, Workers


def fill_sample(plan: Plan, workers: Workers, sample: str) -> Plan:
    """Store all its jets. The plan that is returned is without the files that have turned out to be bad."""
    fill_chunks(plan, workers, sample, plan.samples[sample].inputs.chunks)
    with blamed_on(plan.source, "samples", sample):
        _refuse_repeats(plan, workers, sample)
    if any(each.skip_bad_files for each in plan.config.samples.values()):
        plan = plan.again()
        fill_chunks(plan, workers, sample, plan.samples[sample].inputs.chunks)
    return plan


def fill_chunks(plan: Plan, workers: Workers, sample: str, chunks: Sequence[Chunk]) -> int:
    """Make the missing parts of these chunks, for all samples that read them. Returns the number of jobs."""
    orders = plan.orders(sample, chunks, set())
    names = dict.fromkeys(order.chain.name for shared in orders for order in shared)
    for name in {sample: None} | names:
        for step, pool in plan.samples[name].pools.items():
            with blamed_on(plan.source, "samples", name, "steps", step):
                pool.build(workers)
    for name in dict.fromkeys(order.chain.name for shared in orders for order in shared if order.needs_donors()):
        if donors := plan.samples[name].donors:
            with blamed_on(plan.source, "samples", name):
                donors.build(workers)
    jobs = [Job(process, (shared,), len(shared[0].chunk), str(shared[0].chunk)) for shared in orders]
    try:
        workers.run(jobs, f"events of {', '.join(names)}")
    except InputError as problem:
        concerned = problem.args[1] if isinstance(problem, SampleError) else sample
        raise plan.source.error(("samples", concerned), str(problem)) from None
    return len(jobs)


def _refuse_repeats(plan: Plan, workers: Workers, sample: str) -> None:
    planned = plan.samples[sample]
    stored = [chunk for chunk in planned.inputs.chunks if not chunk.is_skipped()]
    for view in planned.folders:
        reads = ((chunk.file.path, partial(read_fingerprints, planned.part(view, chunk))) for chunk in stored)
        refuse_repeats((path, repairing(plan, workers, read)) for path, read in reads)


def repairing(plan: Plan, workers: Workers, attempt: Callable[[], Value]) -> Value:
    """A damaged part has removed itself. Make it again, and try once more."""
    while True:
        try:
            return attempt()
        except DamagedPart as damage:
            jobs = [fill_chunks(plan, workers, name, each.inputs.chunks) for name, each in plan.samples.items()]
            if not any(jobs):
                raise
            workers.console.print(f"The cache part {damage.path} was damaged, and is made again", markup=False)
