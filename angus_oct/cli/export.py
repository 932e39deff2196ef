"""Export a model as bundles to share, with TorchScript and ONNX networks."""

from argparse import ArgumentParser, Namespace

from angus_oct.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_output(parser)


def run(args: Namespace) -> int:
    from angus_oct.pipeline.export import export_model

    for bundle in export_model(args.output, model=args.model):
        print(f"Bundle: {bundle}")
    return 0
