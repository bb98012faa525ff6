"""Opening streams, and drawing any range of them again."""

import orjson

from patternwell.patterns import output
from patternwell.patterns.patterns import Patterns
from patternwell.sampling.sampler import Sampler
from patternwell.specs.base import JsonObject
from patternwell.store.kinds import STREAMS, SampleJob, StreamJob, stream_cache_key
from patternwell.store.replay import Replay, check_replay
from workers.calls import DrawStreamPiece
from workers.handlers.context import Context
from workers.handlers.registry import answers, runs


@runs(STREAMS)
def open_stream(context: Context, job: StreamJob) -> JsonObject:
    """One draw shows that the stream has patterns, and leaves its first plan in the cache."""
    sampler = checked_sampler(context, job, context.task.replay)
    draw_range(sampler, job, offset=0, n=1)
    return stream_fields(sampler, job)


@answers(DrawStreamPiece)
def draw_stream_piece(context: Context, call: DrawStreamPiece) -> None:
    job, replay = _stored_stream(context, call.id)
    sampler = checked_sampler(context, job, replay)
    patterns = draw_range(sampler, job, offset=call.piece.offset(call.part_size), n=call.piece.take)
    context.answer(output.as_bytes(patterns.table(), call.format, call.is_first))


def checked_sampler(context: Context, job: StreamJob | SampleJob, replay: Replay | None) -> Sampler:
    """The sampler of a stored job. Raises `CannotReplay` if it would not give the patterns that the job stands for."""
    check_replay(replay, job)
    return context.cache.sampler(job.dataset, job)


def draw_range(sampler: Sampler, job: StreamJob | SampleJob, *, offset: int, n: int) -> Patterns:
    assert job.seed is not None, "a stored spec is resolved"
    return sampler.draw(n, seed=job.seed, offset=offset)


def stream_fields(sampler: Sampler, job: StreamJob | SampleJob) -> JsonObject:
    """What the results of a stream and of a sample have in common."""
    return {"seed": job.seed, "normaliser": sampler.normaliser() if job.normaliser else None}


def _stored_stream(context: Context, id: str) -> tuple[StreamJob, Replay]:
    """What replays a stream, from the cache if it is there. Deleting a stream removes it from the cache."""
    cached = context.jobs.cache.get(stream_cache_key(id))
    if cached:
        fields = orjson.loads(cached)
    else:
        record = context.jobs.succeeded(STREAMS.name, id)
        fields = record.spec | record.model_dump(include={"replay"})
        context.jobs.cache.put(stream_cache_key(id), orjson.dumps(fields))
    replay = Replay.model_validate(fields.pop("replay", None) or {})
    return StreamJob.from_stored(fields), replay
