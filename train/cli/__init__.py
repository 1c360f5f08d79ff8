"""The `python -m train` command. With no subcommand, it trains."""

from pipeline.cli.common import command, make_app
from train.cli import fit, papers, report, use

app = make_app("Train a k-Reconstruction GNN on a cache, or use a trained one.")

app.callback(invoke_without_command=True)(command(fit.fit))
for function in (
    use.predict,
    use.embed,
    use.explain,
    report.report,
    papers.reproduce,
    papers.kernel,
):
    app.command()(command(function))
