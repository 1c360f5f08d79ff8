"""The loader, the training step and the wait for data, on ogbg-molhiv."""

from collections.abc import Iterator

from benchmarks.contest import OGB_GIN, Contest
from benchmarks.measure import Bench, Row, alternate, one_core
from benchmarks.pyg_cards import batch_on_the_fly
from train.run_folder import RunFolder

BATCH = 32
_MOLHIV = "ogb/ogbg_molhiv"


def loader(bench: Bench, batches_a_round: int = 32, rounds: int = 4) -> Iterator[Row]:
    contest = Contest(bench, bench.data / _MOLHIV, OGB_GIN, cards=10)
    rows = [contest.rows(number, BATCH * batches_a_round) for number in range(rounds + 1)]
    inputs = [contest.pyg_inputs(part) for part in rows]

    def ours(turn: int) -> None:
        window = contest.examples, rows[turn]
        for _ in contest.trainer.loader.pieces([window], BATCH, contest.deal(training=True)):
            pass

    def theirs(turn: int) -> None:
        graphs, masks = inputs[turn]
        for start in range(0, len(graphs), BATCH):
            batch_on_the_fly(graphs[start : start + BATCH], masks[start : start + BATCH])

    with one_core():
        times = [total / batches_a_round for total in alternate([ours, theirs], rounds)]
    note = f"{1e3 / times[0]:.0f} against {1e3 / times[1]:.1f} a second"
    yield Row("a batch of 32 × 10 cards, one core", "ms", times[0], times[1], note)


def time_steps(contest: Contest, what: str, rounds: int) -> Row:
    ready = [contest.ready_made(contest.rows(number, BATCH)) for number in range(rounds + 1)]
    ours, theirs = alternate(
        [
            lambda turn: contest.our_step(contest.rows(turn, BATCH)),
            lambda turn: contest.pyg_step(contest.pyg_model, *ready[turn]),
        ],
        rounds,
    )
    return Row(what, "ms", ours, theirs)


def step(bench: Bench) -> Iterator[Row]:
    for cards, rounds in ((10, 16), (32, 8)):
        contest = Contest(bench, bench.data / _MOLHIV, OGB_GIN, cards)
        yield time_steps(contest, f"training step, OGB's GIN, {cards} cards", rounds)


def wait(bench: Bench) -> Iterator[Row]:
    for name, config, cards, steps in (
        ("OGB's GIN, 10 cards", OGB_GIN, 10, 60),
        ("the default recipe", "configs/default.yaml", 4, 1000),
    ):
        settings = [f"train.cards={cards}", f"train.steps_per_epoch={steps}"]
        contest = Contest(bench, bench.data / _MOLHIV, config, 32, settings)
        contest.our_step(contest.rows(0, BATCH))
        contest.trainer.train_epoch(RunFolder(bench.scratch))
        state = contest.trainer.progress
        share = 100 * state.data_wait_seconds / state.train_seconds
        yield Row(f"waiting for data, {name}", "%", share, note=f"{steps} steps")
