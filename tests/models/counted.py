"""Models whose MACs and parameters follow from textbook formulas, written out beside each."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.ao import quantization
from torch.nn.utils import parametrizations, prune
from torch.nn.utils.rnn import pack_padded_sequence


class Calls(nn.Module):
    """Traces any function of its inputs and of one layer."""

    def __init__(self, function, layer=None):
        super().__init__()
        self.function = function
        self.layer = layer

    def forward(self, *inputs):
        return self.function(*inputs) if self.layer is None else self.function(self.layer, *inputs)


class TwoPaths(nn.Module):
    def __init__(self):
        super().__init__()
        self.a = nn.Linear(7, 7)
        self.b = nn.Sequential(self.a)

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(4):
            x = self.a(x)
        return self.b(x)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(13, 5)
        self.logits = nn.Linear(5, 13, bias=False)
        self.logits.weight = self.words.weight
        self.gain = nn.Parameter(torch.ones(13, 2))
        self.idle = nn.Linear(3, 3)
        self.register_buffer("table", torch.ones(100))

    def forward(self, ids: Tensor) -> Tensor:
        return self.logits(self.words(ids)) @ self.gain


class Attends(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.layer = nn.MultiheadAttention(12, 2, batch_first=True, **options)

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        other = x if memory is None else memory
        return self.layer(x, other, other, need_weights=False)[0]


class Padded(nn.Module):
    """With a padding mask, the encoder drops the padding and runs on a nested tensor."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoder(encoder_layer(), 1)

    def forward(self, x: Tensor) -> Tensor:
        padding = torch.arange(4).unsqueeze(0) >= torch.tensor([[4], [2]])
        return self.encoder(x, src_key_padding_mask=padding)


class SparseProduct(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.mm(torch.eye(6).to_sparse(), x)


class Solves(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        return torch.linalg.solve(torch.eye(4), self.fc(x))


def encoder_layer():
    return nn.TransformerEncoderLayer(12, 2, 20, batch_first=True)


def attention(queries, keys, width=12):
    return 2 * (queries + keys) * width * width + 2 * queries * keys * width


def encoder(tokens):
    return attention(tokens, tokens) + 2 * tokens * 12 * 20


ATTENTION_PARAMS = 4 * (12 * 12 + 12)
ENCODER_PARAMS = ATTENTION_PARAMS + (12 * 20 + 20) + (20 * 12 + 12) + 4 * 12


def static_int8(layer, example):
    model = nn.Sequential(quantization.QuantStub(), layer, quantization.DeQuantStub()).eval()
    model.qconfig = quantization.default_qconfig
    prepared = quantization.prepare(model)
    prepared(example)
    return quantization.convert(prepared)


def dynamic(layer, dtype=torch.qint8):
    return quantization.quantize_dynamic(nn.Sequential(layer), {type(layer)}, dtype)[0]


def cases():
    """name: (how it is saved, model, inputs, parameters, MACs by the module that does them)."""
    r, one = torch.rand, nn.Sequential
    first = lambda layer, x: layer(x)[0]  # noqa: E731
    packed = lambda layer, x: layer(pack_padded_sequence(x, [5, 2]))[1]  # noqa: E731
    gru, lstm = 3 * 6 * (4 + 6), 4 * 6 * (4 + 6)
    deep_lstm = 2 * lstm + 2 * 4 * 6 * (12 + 6)
    projected = 4 * 6 * (4 + 2) + 2 * 6
    normed = one(nn.Linear(5, 3), nn.ReLU(), nn.BatchNorm1d(3))
    return {
        "conv1d": ("script", one(nn.Conv1d(2, 5, 3, dilation=2)), [r(3, 2, 10)], 35, {"0": 3 * 6 * 5 * 2 * 3}),
        "conv_same": ("script", one(nn.Conv2d(2, 3, 2, padding="same")), [r(2, 4, 4)], 27, {"0": 16 * 3 * 2 * 4}),
        "conv_grouped": ("trace", one(nn.Conv2d(6, 9, 3, 2, groups=3)), [r(2, 6, 7, 7)], 171, {"0": 2 * 9 * 9 * 2 * 9}),
        "conv3d": ("script", one(nn.Conv3d(2, 4, 2)), [r(1, 2, 3, 4, 5)], 68, {"0": 24 * 4 * 2 * 8}),
        "deconv": ("script", one(nn.ConvTranspose2d(4, 6, 3, 2, groups=2)), [r(1, 4, 5, 5)], 114, {"0": 25 * 4 * 3 * 9}),
        "deconv_traced": ("trace", one(nn.ConvTranspose1d(3, 2, 4, 3)), [r(2, 3, 5)], 26, {"0": 10 * 3 * 2 * 4}),
        "linear_4d": ("script", one(nn.Linear(5, 3)), [r(2, 3, 4, 5)], 18, {"0": 24 * 15}),
        "bilinear": ("trace", Calls(lambda f, a, b: f(a, b), nn.Bilinear(3, 4, 2)), [r(5, 3), r(5, 4)], 26, {"layer": 10 * (12 + 4)}),
        "matmul_broadcast": ("trace", Calls(torch.matmul), [r(2, 1, 3, 4), r(5, 4, 6)], 0, {"": 10 * 3 * 4 * 6}),
        "matrix_vector": ("trace", Calls(lambda a, v: (a @ v).dot(a.mv(v))), [r(3, 4), r(4)], 0, {"": 12 + 12 + 3}),
        "batched": ("trace", Calls(lambda a, b: torch.addbmm(torch.baddbmm(a, a, b)[0], a, b)), [r(2, 3, 4), r(2, 4, 4)], 0, {"": 2 * 96}),
        "einsum": ("trace", Calls(lambda a, b: torch.einsum("bqd,bkd->bqk", a, b)), [r(2, 3, 4), r(2, 5, 4)], 0, {"": 120}),
        "einsum_no_product": ("trace", Calls(lambda a: torch.einsum("ij,ij->ji", a, a)), [r(3, 4)], 0, {}),
        "outer": ("trace", Calls(lambda a, b: torch.outer(a, b) + torch.einsum("i,j->ij", a, b)), [r(3), r(4)], 0, {"": 24}),
        "tensordot": ("trace", Calls(lambda a, b: torch.tensordot(a, b, 2)), [r(2, 3, 4), r(3, 4, 5)], 0, {"": 120}),
        "inner": ("trace", Calls(lambda a, b: torch.inner(a, b).sum() + torch.kron(a, b)), [r(2, 4), r(3, 4)], 0, {"": 24 + 96}),
        "scaling": ("trace", Calls(lambda a, s: a.inner(s) + s.inner(a) + a.kron(s) + torch.tensordot(s, a, 0) + torch.einsum("ij,->ij", a, s)), [r(3, 4), r(())], 0, {}),
        "cdist_small": ("trace", Calls(torch.cdist), [r(2, 3, 7), r(5, 7)], 0, {"": 2 * 3 * 5 * 7}),
        "cdist_large": ("trace", Calls(torch.cdist), [r(30, 7), r(40, 7)], 0, {"": 30 * 40 * 7}),
        "pdist": ("trace", Calls(F.pdist), [r(5, 7)], 0, {"": 10 * 7}),
        "grouped": ("trace", Calls(lambda a, b: torch._grouped_mm(a, b, torch.tensor([4, 4, 10]).int())), [r(12, 8), r(3, 8, 16)], 0, {"": 10 * 8 * 16}),
        "chain": ("trace", Calls(lambda a: torch.linalg.multi_dot([a, a, a])), [r(3, 3)], 0, {"": 54}),
        "sparse": ("script", SparseProduct(), [r(6, 5)], 0, {"": 6 * 5}),
        "sdpa_causal": ("trace", Calls(lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True)), [r(2, 3, 4, 8), r(2, 3, 6, 8), r(2, 3, 6, 5)], 0, {"": 6 * 4 * 6 * (8 + 5)}),
        "self_attention": ("script", Attends(), [r(3, 4, 12)], ATTENTION_PARAMS, {"layer": 3 * attention(4, 4)}),
        "cross_attention": ("script", Attends(), [r(3, 4, 12), r(3, 7, 12)], ATTENTION_PARAMS, {"layer": 3 * attention(4, 7)}),
        "encoder_fused": ("script", encoder_layer(), [r(3, 4, 12)], ENCODER_PARAMS, {"": 3 * encoder(4)}),
        "encoder_nested": ("script", Padded(), [r(2, 4, 12)], ENCODER_PARAMS, {"encoder.layers.0": encoder(4) + encoder(2)}),
        "lstm_deep": ("script", nn.LSTM(4, 6, 2, bidirectional=True), [r(5, 2, 4)], deep_lstm + 4 * 48, {"": 10 * deep_lstm}),
        "lstm_projected": ("trace", Calls(first, nn.LSTM(4, 6, proj_size=2)), [r(5, 2, 4)], projected + 48, {"layer": 10 * projected}),
        "gru_packed": ("trace", Calls(packed, nn.GRU(4, 6)), [r(5, 2, 4)], gru + 36, {"layer": 7 * gru}),
        "rnn": ("trace", Calls(first, nn.RNN(4, 6, batch_first=True)), [r(2, 5, 4)], 60 + 12, {"layer": 600}),
        "gru_cell": ("script", one(nn.GRUCell(4, 6)), [r(3, 4)], gru + 36, {"0": 3 * gru}),
        "int8_linear": ("script", one(dynamic(nn.Linear(5, 3))), [r(2, 5)], 18, {"0": 30}),
        "fp16_linear": ("script", one(dynamic(nn.Linear(5, 3), torch.float16)), [r(2, 5)], 18, {"0": 30}),
        "int8_lstm": ("trace", Calls(first, dynamic(nn.LSTM(4, 6))), [r(5, 2, 4)], lstm + 48, {"layer": 10 * lstm}),
        "int8_gru": ("trace", Calls(first, dynamic(nn.GRU(4, 6))), [r(5, 2, 4)], gru + 36, {"layer": 10 * gru}),
        "int8_cell": ("trace", Calls(first, dynamic(nn.LSTMCell(4, 6))), [r(3, 4)], lstm + 48, {"layer": 3 * lstm}),
        "int8_conv": ("script", static_int8(nn.Conv2d(4, 6, 3, groups=2), r(1, 4, 5, 5)), [r(1, 4, 5, 5)], 114, {"1": 9 * 6 * 2 * 9}),
        "int8_conv1d": ("trace", static_int8(nn.Conv1d(2, 5, 3), r(1, 2, 8)), [r(1, 2, 8)], 35, {"1": 6 * 5 * 2 * 3}),
        "int8_deconv": ("trace", static_int8(nn.ConvTranspose2d(2, 5, 3), r(1, 2, 4, 4)), [r(1, 2, 4, 4)], 95, {"1": 16 * 2 * 5 * 9}),
        "int8_frozen": ("freeze", one(dynamic(nn.Linear(5, 3))), [r(2, 5)], 18, {"": 30}),
        "frozen": ("freeze", normed, [r(2, 5)], 18 + 6, {"": 30}),
        "two_paths": ("script", TwoPaths(), [r(2, 7)], 56, {"a": 4 * 98, "b.0": 98}),
        "tied": ("script", Tied(), [torch.ones(2, 3).long()], 65 + 26 + 12, {"logits": 6 * 65, "": 6 * 26}),
        "reparametrised": ("trace", one(parametrizations.weight_norm(nn.Linear(5, 3))), [r(2, 5)], 18 + 3, {"0": 30}),
        "pruned": ("trace", one(prune.random_unstructured(nn.Linear(5, 3), "weight", 0.8)), [r(2, 5)], 18, {"0": 30}),
        "uncounted_cdist": ("trace", Calls(lambda a: torch.cdist(a, a, 1)), [r(3, 7)], 0, {}),
        "uncounted_rfft": ("trace", Calls(torch.fft.rfft), [r(3, 8)], 0, {}),
        "uncounted_ifft2": ("trace", Calls(torch.fft.ifft2), [r(4, 8).cfloat()], 0, {}),
        "uncounted_irfft": ("trace", Calls(torch.fft.irfft), [r(5).cfloat()], 0, {}),
        "uncounted_stft": ("trace", Calls(lambda a: torch.stft(a, 8, return_complex=True)), [r(64)], 0, {}),
        "fftshift": ("trace", Calls(lambda a: torch.fft.fftshift(a) * torch.fft.fftfreq(8)), [r(8)], 0, {}),
        "uncounted_solve": ("script", Solves(), [r(4, 4)], 20, {"fc": 64}),
    }  # fmt: skip


def write(folder):
    expected = {}
    for name, (how, model, inputs, params, macs) in cases().items():
        model.eval()
        saved = torch.jit.trace(model, tuple(inputs)) if how == "trace" else torch.jit.script(model)
        (torch.jit.freeze(saved) if how == "freeze" else saved).save(folder / f"{name}.pt")
        texts = [f"{x.dtype}{list(x.shape)}" for x in inputs]
        expected[name] = {"inputs": texts, "params": params, "macs": macs}
    return expected
