"""Checks the twin against worked values, and parity.py on cases made here.

Run with `python -m unittest discover -s benchmarks/twin`.
"""

import contextlib
import io
import json
import math
import tempfile
import unittest
from dataclasses import asdict, replace
from pathlib import Path

import torch
from safetensors.torch import save_file

import parity
from loss import Batch, Objective, Record, sad_loss, split
from model import BOS, EOS, PAD, Config, Transformer, aligned_positions, bucket
from weights import stored_weights

BAR = 3
TINY = Config(12, 9, width=16, mlp=24, heads=2, layers=2, stride=8, distance=20)
RECORDS = [
    Record(states=[[4, 5, 6], [7]], targets=[[8], [9, 4]], subgoal=[5, BAR, 6, 7], statement=[4]),
    Record(states=[[9], [8, 7]], targets=[[], [5, 6, 7]], subgoal=[BAR, 4], statement=[5, 6, 7]),
    Record(states=[[], [4]], targets=[[], []], subgoal=[BAR], statement=[8, 3]),
]
SAMPLES = [[BAR, EOS, 6, BAR, BOS], [4, PAD, 5], [EOS, BAR]]


class TwinTest(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        self.decomposer = Transformer(replace(TINY, output_vocabulary=12, align_on=BAR)).eval()
        self.synthesizer = Transformer(TINY).eval()
        self.batch = Batch.of(RECORDS)
        self.logits = self.decomposer(self.batch.states, self.batch.targets, self.batch.subgoals)
        self.sample = torch.tensor([row + [7] * (5 - len(row)) for row in SAMPLES])

    def test_parameter_count(self) -> None:
        with torch.device("meta"):
            count = sum(p.numel() for p in Transformer(Config(100, 37)).parameters())
        self.assertEqual(count, 25_209_216 + 512 * 100 + 1025 * 37)

    def test_buckets(self) -> None:
        self.assertEqual([bucket(r, 60, False) for r in (-20, -60, 1, 20)], [11, 15, 17, 27])
        self.assertEqual(
            [bucket(r, 60, True) for r in (3, -15, -16, -20, -60)], [0, 15, 16, 18, 31]
        )
        self.assertEqual([bucket(-a, 20, True) for a in range(40)], [min(a, 20) for a in range(40)])
        self.assertEqual([bucket(r, 10, False) for r in (-11, -9, 0, 1, 11)], [10, 9, 0, 11, 20])

    def test_aligned_positions(self) -> None:
        inputs = torch.tensor([[BOS, 4, 5, BAR, 6, 7, BAR, BAR, 8]])
        expected = [[0, 1, 2, 3, 60, 61, 62, 120, 180]]
        self.assertEqual(aligned_positions(inputs, BAR, 60).tolist(), expected)

    def test_split(self) -> None:
        tokens = torch.tensor([[4, EOS, 5, BAR, BAR, 6, BAR, BOS], [PAD, 7] + [PAD] * 6])
        expected = [[[4, 5], [0, 0], [6, BOS]], [[7, 0], [0, 0], [0, 0]]]
        self.assertEqual(split(tokens, 3, BAR).tolist(), expected)

    def test_padding_changes_nothing(self) -> None:
        for record, logits in zip(RECORDS, self.logits, strict=True):
            one = Batch.of([record])
            alone = self.decomposer(one.states, one.targets, one.subgoals)[0]
            torch.testing.assert_close(logits[: len(alone)], alone)

    def test_loss_equals_a_sum_taken_token_by_token(self) -> None:
        def reward(record: Record, tokens: list[int]) -> float:
            cut = tokens.index(BAR) if BAR in tokens else len(tokens)
            parts = [
                [t for t in p if t not in (BAR, EOS, PAD)] for p in (tokens[:cut], tokens[cut:])
            ]
            one = Batch.of([{**record, "targets": parts}])
            log_p = self.synthesizer(one.states, one.targets, one.statements)[0].log_softmax(-1)
            return float(sum(log_p[t, token].item() for t, token in enumerate(record["statement"])))

        per_token, per_record = [], []
        for record, sample, logits in zip(RECORDS, SAMPLES, self.logits, strict=True):
            log_p = logits[: len(sample)].log_softmax(-1)
            advantage = reward(record, sample) - reward(record, log_p.argmax(-1).tolist())
            per_record.append(-advantage * log_p[list(range(len(sample))), sample].sum())
            for row, label in zip(log_p, [*record["subgoal"], EOS], strict=True):
                per_token.append(-row[label] + 0.01 * (row.exp() * row).sum())
        expected = torch.stack(per_token).mean() + torch.stack(per_record).mean()
        loss = sad_loss(self.logits, self.synthesizer, self.batch, Objective(BAR), self.sample)
        torch.testing.assert_close(loss, expected)

    def test_parity_passes_the_twins_own_results_and_nothing_else(self) -> None:
        batch, objective = self.batch, Objective(BAR)
        loss = sad_loss(self.logits, self.synthesizer, batch, objective, self.sample)
        weights = stored_weights(self.decomposer)
        gradients = torch.autograd.grad(loss, list(weights.values()))
        results = {f"grad.{n}": g.contiguous() for n, g in zip(weights, gradients, strict=True)}
        results["decomposer_logits"] = self.logits.masked_fill(batch.subgoals[..., None] == PAD, 9)
        results["synthesizer_logits"] = self.synthesizer(
            batch.states, batch.targets, batch.statements
        )
        case = asdict(TINY) | asdict(objective) | {"loss": loss.item()}
        case |= {"value_vocabulary": 12, "statement_vocabulary": 9}
        case["records"] = [{**r, "sample": s} for r, s in zip(RECORDS, SAMPLES, strict=True)]
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "case.json").write_text(json.dumps(case))
        save_file(weights, folder / "decomposer.safetensors")
        save_file(stored_weights(self.synthesizer), folder / "synthesizer.safetensors")

        for name, shift, agrees in [
            ("decomposer_logits", 5e-5, True),
            ("decomposer_logits", 2e-4, False),
            ("synthesizer_logits", math.nan, False),
            ("grad.goal.1.cross.key_value", 2e-4, False),
            ("grad.state.0.self.norm.scale", -2e-4, False),
        ]:
            save_file(results | {name: results[name] + shift}, folder / "results.safetensors")
            with self.subTest(name), contextlib.redirect_stdout(io.StringIO()):
                self.assertEqual(parity.report(folder, parity.compare(folder)), agrees)
        del results["grad.logits.bias"]
        save_file(results, folder / "results.safetensors")
        with self.assertRaisesRegex(ValueError, r"grad\.logits\.bias is absent"):
            parity.compare(folder)
