"""Checks the twin's interpreter, compact model, Muon and search against worked values."""

import unittest

import torch

from cells import window
from compact import Compact
from deepcoder import Statement, parse_task
from labels import STATEMENT_VOCABULARY, read_statement
from loss import pick, supervised_loss
from model import PAD
from muon import Muon, orthogonalise
from solve import Prompt, solve, write
from train import compact_batch

LINE = {
    "inputs": ["x0 = [ -3 5 1 ] | x1 = 2", "x0 = [ ] | x1 = 0", "x0 = [ 7 -1 ] | x1 = -1"],
    "outputs": ["0", "0", "3"],
    "program": "x0 = INPUT | x1 = INPUT | x2 = Map (/2) x0 | x3 = Take x1 x2 | x4 = Sum x3",
}
TASK = parse_task(LINE)
SIZES = {"width": 16, "mlp": 32, "heads": 2, "layers": 1, "decoder_layers": 2}


class CompactTest(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        torch.set_num_threads(1)
        self.model = Compact(STATEMENT_VOCABULARY, SIZES)

    def test_interpreter(self) -> None:
        expected = [((-2, 2, 0), (), (3, -1)), ((-2, 2), (), (3,)), TASK.target]
        self.assertEqual([step.subgoal for step in TASK.steps()], expected)
        self.assertEqual(TASK.show(TASK.program), LINE["program"])
        self.assertIsNone(Statement("Head", (), (0,)).run(TASK.inputs))
        self.assertIsNone(Statement("Map", ("(**2)",), (0,)).run((((8,),),)))

    def test_inputs_stay_in_view(self) -> None:
        self.assertEqual(window(3, 1), [2, 1, 0])
        self.assertEqual(window(8, 2), [7, 6, 5, 4, 1, 0])

    def test_the_beam_scores_as_teacher_forcing_does(self) -> None:
        beam = write(self.model, [Prompt((), TASK.inputs, TASK.target, 0)], 2, 10)
        first = next(TASK.steps())
        statements = [read_statement(written.label, window(2, 2)) for written in beam]
        batch = compact_batch([(first._replace(statement=s), 2) for s in statements])
        scores = (pick(self.model(*batch).log_softmax(-1), batch[2]) * (batch[2] != PAD)).sum(1)
        self.assertEqual(len(beam), 10)
        torch.testing.assert_close(scores, torch.tensor([w.score for w in beam]).float())

    def test_muon_learns_a_task_that_the_search_then_solves(self) -> None:
        batch = compact_batch([(step, 2) for step in TASK.steps()])
        muon = Muon(self.model.hidden_matrices(), rate=0.02, beta=0.9, decay=0)
        heads = torch.optim.Adam(self.model.gates.parameters(), lr=0.02)
        for _ in range(40):
            self.model.zero_grad()
            torch.autograd.backward(supervised_loss(self.model(*batch), batch[2]))
            muon.step(1)
            heads.step()
        self.assertEqual(solve(TASK, self.model, None, 1), TASK.program)

    def test_orthogonalising_evens_out_singular_values(self) -> None:
        values = torch.linalg.svdvals(orthogonalise(torch.tensor([[[5, 0, 0], [0, 0.3, 0.4]]])))
        self.assertLess((values - 1).abs().max(), 0.4)
