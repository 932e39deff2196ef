import numpy as np
import pytest

from angus_oct.datasets.discovery import find_scans
from angus_oct.io import read_scan
from angus_oct.pipeline import Predictor, SegmentJob
from angus_oct.pipeline.export import export_model

core = pytest.importorskip("monai.deploy.core")
conditions = pytest.importorskip("monai.deploy.conditions")
operators = pytest.importorskip("monai.deploy.operators")
ours = pytest.importorskip("angus_oct.deploy.operators")


class Source(core.Operator):
    def setup(self, spec):
        spec.output("image")

    def compute(self, op_input, op_output, context):
        op_output.emit(core.Image(self.scan.numpy(), dict(self.scan.meta)), "image")


class Sink(core.Operator):
    def setup(self, spec):
        spec.input("in")

    def compute(self, op_input, op_output, context):
        self.received = op_input.receive("in")


class StockApp(core.Application):
    def compose(self):
        source, self.sink = Source(self, conditions.CountCondition(self, 1)), Sink(self)
        source.scan = self.scan
        inference = operators.MonaiBundleInferenceOperator(
            self,
            app_context=core.AppContext({"model": str(self.model)}),
            input_mapping=[operators.IOMapping("image", core.Image, core.IOType.IN_MEMORY)],
            output_mapping=[operators.IOMapping("pred", core.Image, core.IOType.IN_MEMORY)],
        )
        self.add_flow(source, inference, {("image", "image")})
        self.add_flow(inference, self.sink, {("pred", "in")})


def test_the_sdks_own_operator_runs_the_exported_torchscript(study, tmp_path):
    bundle, _ = export_model(tmp_path)
    app = StockApp()
    app.model, app.scan = bundle / "models" / "model.ts", read_scan(study / "right.dcm")
    app.run()
    expected = Predictor(overrides={"precision": "exact"})(app.scan)
    assert np.count_nonzero(app.sink.received.asnumpy() != expected.numpy()[0].T) <= 3  # ties between two classes


def test_our_operator_hands_on_the_finished_folders(study, tmp_path):
    class Chained(core.Application):
        def compose(self):
            scans, once = find_scans([study / "right.dcm", study / "preview.jpg"]), conditions.CountCondition(self, 1)
            self.sink = Sink(self)
            segment = ours.SegmentScansOperator(self, once, scans=scans, output_dir=tmp_path, job=SegmentJob())
            self.add_flow(segment, self.sink, {("results", "in")})

    app = Chained()
    app.run()
    assert app.sink.received == [tmp_path / "right"]
