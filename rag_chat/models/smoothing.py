"""SmoothQuant (Xiao et al., 2023) for Llama models.

A few input channels of some layers are thousands of times larger than the rest, so int8 rounds the rest to zero and
the model writes garbage. Dividing such a channel where it is made, and multiplying the weights that read it, changes
no result and leaves both sides fit for int8.
"""

from typing import Any

import torch

# The outlying channels are the same for any text, so one short exchange finds them.
CALIBRATION = [
    {"role": "system", "content": "Answer the question from the notes, in plain words."},
    {
        "role": "user",
        "content": "Notes:\nThe bridge opened on 4 May 1932 and cost £1.2 million (about $5,800,000).\n"
        "Item: steel; Tonnes: 52,800; Share: 79%\nIt was closed twice, because high winds made it sway!\n\n"
        "Question: why wasn't it always open, and who paid for it?",
    },
    {"role": "assistant", "content": "It was closed twice because of high winds. The notes do not say who paid."},
]


@torch.no_grad()
def smooth(model: Any, tokenizer: Any) -> None:
    groups = []  # the module that makes the channels, and the layers that read them
    for layer in model.model.layers:
        attention, mlp = layer.self_attn, layer.mlp
        groups += [
            (layer.input_layernorm, [attention.q_proj, attention.k_proj, attention.v_proj]),
            (layer.post_attention_layernorm, [mlp.gate_proj, mlp.up_proj]),
            (mlp.up_proj, [mlp.down_proj]),
        ]

    peaks = {}

    def record(reader: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peaks[reader] = inputs[0][0].abs().amax(dim=0).float()

    hooks = [readers[0].register_forward_pre_hook(record) for _, readers in groups]
    model.model(**tokenizer.apply_chat_template(CALIBRATION, return_tensors="pt", return_dict=True))
    for hook in hooks:
        hook.remove()

    for maker, readers in groups:
        weight_peaks = torch.stack([reader.weight.abs().amax(dim=0) for reader in readers]).amax(dim=0).float()
        activation_peaks = peaks[readers[0]]
        # A channel that was quiet in this text may not be in the next, so none is amplified past the median.
        scales = (activation_peaks.clamp(min=activation_peaks.median()) / weight_peaks.clamp(min=1e-5)).sqrt()
        scales = scales.log2().round().exp2().to(maker.weight.dtype)  # powers of two lose nothing in bfloat16
        maker.weight.div_(scales if maker.weight.ndim == 1 else scales[:, None])
        for reader in readers:
            reader.weight.mul_(scales)
