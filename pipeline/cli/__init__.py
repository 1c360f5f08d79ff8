"""The `pipeline` command. Commands parse and print; the work is in functions users can call."""

from pipeline.cli import build, cache, separate
from pipeline.cli.common import command, make_app

app = make_app("Turn graphs into a cache of decks for k-Reconstruction GNNs.", no_args_is_help=True)

for function in (
    build.ingest,
    build.build_deck,
    cache.inspect,
    cache.verify,
    cache.export,
    cache.show,
    separate.separate,
):
    app.command()(command(function))
