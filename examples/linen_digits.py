"""f-DD inside your own Flax Linen model and loop, from MNIST to scikit-learn's 8×8 digits.

python examples/linen_digits.py [STEPS]
"""

import sys

import flax.linen as nn
import jax
import numpy as np
import optax
from flax.training.train_state import TrainState

from fdd_jax import divergences
from fdd_jax.datasets.digits import read_digits
from fdd_jax.losses import fdd_loss, reverse_gradient

STEPS, BATCH = int(sys.argv[1]) if sys.argv[1:] else 1500, 64


class Net(nn.Module):
    @nn.compact
    def __call__(self, images, reversal=0.0):
        z = nn.relu(nn.Dense(256)(images.reshape(len(images), -1)))
        z = nn.relu(nn.LayerNorm()(nn.Dense(128)(z)))
        critic = nn.Sequential([nn.Dense(128), nn.relu, nn.Dense(10)])
        return nn.Dense(10)(z), critic(reverse_gradient(z, reversal))


@jax.jit
def train_step(state, source, labels, target, reversal):
    def loss(params):
        on_source, on_target = (state.apply_fn(params, images, reversal) for images in (source, target))
        supervised = optax.softmax_cross_entropy_with_integer_labels(on_source[0], labels).mean()
        return supervised + 0.5 * fdd_loss(*on_source, *on_target, estimator=divergences.chi2)

    return state.apply_gradients(grads=jax.grad(loss)(state.params))


def load(name, margin):
    """Images of 8×8 pixels, with their margins cut off, and their labels."""
    digits = read_digits(name)
    images = digits.content[:, margin : -margin or None, margin : -margin or None] / 255
    return np.asarray(jax.image.resize(images, (len(images), 8, 8, 1), "linear")), digits.labels.astype(int)


(source, labels), (target, truth) = load("mnist5k", 4), load("optdigits", 0)
net, sgd = Net(), optax.sgd(optax.cosine_decay_schedule(0.03, STEPS), momentum=0.9)
first = TrainState.create(
    apply_fn=net.apply,
    params=net.init(jax.random.key(0), source[:1]),
    tx=optax.chain(optax.clip_by_global_norm(5), sgd),
)
# With a reversal of 0, the critic cannot reach the features.
for title, strength in (("Source only", 0.0), ("f-DD", 1.0)):
    state, random = first, np.random.default_rng(0)
    for step in range(STEPS):
        rows, others = random.choice(len(source), BATCH), random.choice(len(target), BATCH)
        reversal = strength * np.tanh(5 * step / STEPS)
        state = train_step(state, source[rows], labels[rows], target[others], reversal)
    print(f"{title}: {np.mean(net.apply(state.params, target)[0].argmax(axis=1) == truth):.1%} on the target")
