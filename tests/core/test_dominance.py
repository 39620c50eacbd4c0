from bisect import bisect_right

import moocore
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.workloads import CLOUDS, cloud
from fastcompare import InputError
from fastcompare._stats.dominance_routes import _front_of_three, solve_groups
from fastcompare._stats.pruning import Costs
from fastcompare.core import pareto_layers, pareto_mask
from tests import naive

inf, nan = np.inf, np.nan
AWKWARD = [-inf, -1.7e308, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, 1.7e308, inf]
SHAPES = {
    "sorted": lambda u: u[u[:, 0].argsort()],
    "all-equal": np.ones_like,
    "single-chain": lambda u: u[:, :1] + np.zeros_like(u),
    "noisy-chain": lambda u: u[:, :1] + u / 100,
    "heavy-tailed": lambda u: np.tan(np.pi * (u - 0.5)),
    "last-digits": lambda u: 1 + u * 1e-13,
    "a-few-near-ties": lambda u: u.round(3) + u[::-1] * 1e-14,
    "many-magnitudes": lambda u: 10 ** (600 * u - 300),
    "constant-column": lambda u: u * (np.arange(u.shape[1]) > 0),
    "awkward": lambda u: np.take(AWKWARD, (u * len(AWKWARD)).astype(int)),
    "mostly-infinite": lambda u: np.where(u < 0.01, u, inf),
}


def shaped(kind, n, m):
    rng = np.random.default_rng([n, m])
    return cloud(kind, n, m, rng) if kind in CLOUDS else SHAPES[kind](rng.random((n, m)))


def check(points, layers, maximize=False, **options):
    np.testing.assert_array_equal(pareto_layers(points, maximize, **options), layers)
    np.testing.assert_array_equal(pareto_mask(points, maximize, **options), np.equal(layers, 0))


def layers_by_longest_chain(points):
    """A second twin, quick enough for thousands of layers."""
    rows, inverse = np.unique(points + 0.0, axis=0, return_inverse=True)
    columns, layers = rows.T.copy(), np.zeros(len(rows), int)
    for i in range(len(rows)):
        dominators = (columns[:, :i] <= columns[:, i, None]).all(axis=0)
        layers[i] = ((layers[:i] + 1) * dominators).max(initial=0)
    return layers[inverse.ravel()]


@pytest.mark.parametrize(
    ("points", "layers"),
    [
        ([[1, 1, 0], [0, -inf, 1], [2, 2, 2]], [0, 0, 1]),
        ([[inf, 1, 0], [inf, 0, 1], [inf, 2, 2]], [0, 0, 1]),
        ([[1, 2], [2, 2], [1, 2], [1, 3]], [0, 1, 0, 1]),
        ([[3], [1], [1], [2]], [2, 0, 0, 1]),
        ([[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [5, 5, 5, 5, 5]] * 20, [0, 0, 1] * 20),
        ([[0.0, 1], [-0.0, 1]], [0, 0]),
        (np.array([[2**53 + 1, 0], [2**53, 0]]), [1, 0]),
        (np.array([[2**64 - 1, 0], [2**64 - 2, 0]], np.uint64), [1, 0]),
        ([[2**53 + 1, 0.5], [2**53, 0.5]], [1, 0]),
        ([[2**63 + 1, -1], [2**63, -1]], [1, 0]),
        (np.array([[1, 0], [1 + np.finfo(np.longdouble).eps, 0]], np.longdouble), [0, 1]),
        (pd.DataFrame([[2**53 + 1, 0.5], [2**53, 0.5]], dtype=object), [1, 0]),
        (np.empty((0, 2)), []),
    ],
)
def test_known_answers(points, layers):
    check(points, layers)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint64, np.int8, np.int64, np.float16, ">f8"])
def test_maximising_never_wraps_an_integer(dtype):
    lowest = np.iinfo(dtype).min if np.dtype(dtype).kind == "i" else 0
    check(np.array([[lowest], [5]], dtype), [1, 0], maximize=True)


@pytest.mark.parametrize(
    ("library", "maker"), [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table")]
)
def test_a_table_keeps_each_columns_type(library, maker):
    columns = {"id": [2**53 + 1, 2**53, 2**53], "loss": [0.5, 0.5, 0.75], "ok": [True] * 3}
    table = getattr(pytest.importorskip(library), maker)(columns)
    check(table, [1, 0, 1])
    check(table, [0, 1, 2], maximize=[True, False, False])


@given(st.data(), st.integers(1, 70), st.integers(1, 10))
def test_small_tables_match_the_twin(data, n, m):
    points = data.draw(arrays(float, (n, m), elements=st.sampled_from(AWKWARD), fill=st.nothing()))
    maximize = data.draw(arrays(bool, m))
    layers = naive.pareto_layers(np.where(maximize, -points, points))
    check(points, layers, maximize)
    check(points[None], layers[None], maximize)  # a stack is sorted, however small


@pytest.mark.parametrize("m", [1, 2, 3, 4, 11])
@pytest.mark.parametrize("n", [7, 8, 64, 65, 128, 129, 301])
def test_sizes_around_each_route_match_the_twin(n, m):
    points = shaped("tied", n, m)
    check(points, naive.pareto_layers(points))


@pytest.mark.parametrize("m", [1, 2, 3, 5])
@pytest.mark.parametrize("kind", [*CLOUDS, *SHAPES])
def test_pruned_sizes_match_the_twin(kind, m):
    points = shaped(kind, 4500, m)
    check(points, layers_by_longest_chain(points))


@pytest.mark.parametrize(
    ("kind", "n", "m"),
    [
        ("anticorrelated", 270_000, 2),
        ("all-on-front", 270_000, 3),
        ("tied", 40_000, 3),
        ("anticorrelated", 40_000, 5),
    ],
)
def test_any_number_of_threads_matches_moocore(kind, n, m):
    points = shaped(kind, n, m)
    layers = moocore.pareto_rank(points)
    for workers in (1, 3):
        check(points, layers, workers=workers)


@pytest.mark.parametrize("m", [1, 2])
@pytest.mark.parametrize("kind", [*CLOUDS, *SHAPES])
def test_pairs_sorted_in_slabs_match_a_plain_sweep(kind, m):
    points = shaped(kind, 34_000, m)
    rows, inverse = np.unique(points + 0.0, axis=0, return_inverse=True)
    tails, layers = [], []
    for second in rows[:, -1].tolist():
        layers.append(bisect_right(tails, second))
        tails[layers[-1] : layers[-1] + 1] = [second]
    check(points, np.take(layers, inverse.ravel()))


@pytest.mark.parametrize(
    "shape", [(3, 20, 1), (2, 3, 20, 2), (900, 20, 3), (3, 4200, 4), (0, 5, 2), (4, 0, 3)]
)
def test_a_stack_gives_each_problems_own_answer(shape):
    stack = np.random.default_rng(0).integers(0, 9, shape)
    maximize = np.arange(shape[-1]) % 2 == 0
    layers = np.empty(shape[:-1], int)
    for problem in np.ndindex(shape[:-2]):
        layers[problem] = layers_by_longest_chain(np.where(maximize, -1, 1) * stack[problem])
    check(stack, layers, maximize, workers=2)


@pytest.mark.parametrize("m", [2, 4])
def test_groups_of_any_sizes_are_solved_apart(m):
    starts = np.cumsum([0, 5000, 0, 3, 1, 4096, 4097, 5000, 0, 33_000, *[50] * 400, 0])
    points = shaped("tied", starts[-1], m)
    layers = np.concatenate([pareto_layers(group) for group in np.split(points, starts[1:-1])])
    assert np.array_equal(solve_groups(points, starts, False, 2), layers)
    assert np.array_equal(solve_groups(points, starts, True, 2), layers == 0)


@pytest.mark.parametrize("kind", ["independent", "tied", "all-on-front", "awkward"])
def test_a_few_thousand_triples_match_the_twin(kind):
    points = shaped(kind, 2000, 3)
    check(points, layers_by_longest_chain(points))


@pytest.mark.parametrize("m", [12, 13, 25])
def test_more_objectives_than_the_tree_compares_at_once(m):
    points = shaped("independent", 4200, m) + shaped("single-chain", 4200, m)[::-1] * 3
    check(points, layers_by_longest_chain(points))


@pytest.mark.parametrize("kind", [*CLOUDS, *SHAPES])
def test_triples_solved_in_slabs_match_the_tree(kind):
    points = shaped(kind, 70_000, 3)
    front = pareto_layers(points) == 0
    assert np.array_equal(pareto_mask(points), front)
    assert np.array_equal(_front_of_three(Costs.of(points), 2), front)  # without the pruning that comes first


@pytest.mark.parametrize("m", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", ["tied", "all-on-front"])
def test_a_large_table_is_read_where_it_lies(kind, m):
    singles, maximize = shaped(kind, 40_000, m).astype(np.float32), np.arange(m) % 2 == 0
    layers, points = moocore.pareto_rank(singles.astype(float)), np.where(maximize, -singles, singles)
    columns = np.asfortranarray(points)
    for variant in (points, columns, columns.astype(float), points.astype(">f4"), pd.DataFrame(points)):
        check(variant, layers, maximize)


def test_chains_that_span_four_levels_of_the_tree():
    steps = np.random.default_rng(0).permutation(140_000)
    points = np.vstack([steps[:, None] + [0, 10**6, 0, 0], steps[:, None] + [10**6, 0, 0, 0]])
    check(points, np.tile(steps, 2))


@pytest.mark.parametrize("m", [2, 3, 5])
def test_any_layout_gives_one_answer_and_stays_unchanged(m):
    points = shaped("tied", 5000, m)
    layers, before = pareto_layers(points), points.copy()
    unaligned = np.frombuffer(b"." + points.tobytes(), offset=1).reshape(points.shape)
    for variant in (points, np.asfortranarray(points), points.repeat(2, axis=1)[:, ::2], unaligned):
        check(variant, layers)
    check(-points, layers, maximize=True)
    check(points[::-1, ::-1], layers[::-1])
    assert points.tobytes() == before.tobytes()


@pytest.mark.parametrize("function", [pareto_mask, pareto_layers])
@pytest.mark.parametrize("m", [1, 2, 3, 5])
@pytest.mark.parametrize("n", [4, 1000, 80_000])
def test_nan_is_named_even_in_a_row_that_pruning_would_drop(function, n, m):
    for row in (0, n - 2):
        for column in range(m):
            points = shaped("independent", n, m)
            points[row] = 2
            points[row, column] = nan
            with pytest.raises(InputError, match=rf"points\[{row}, {column}\]"):
                function(points)


@pytest.mark.parametrize("function", [pareto_mask, pareto_layers])
@pytest.mark.parametrize(
    ("points", "options", "code"),
    [
        (np.empty((3, 0)), {}, "bad-shape"),
        ([1, 2], {}, "bad-shape"),
        (pd.Series([1.0, 2.0]), {}, "bad-shape"),
        ([[1, 2], [3]], {}, "bad-shape"),
        (pd.DataFrame({"name": ["a"], "loss": [1.0]}), {}, "bad-value"),
        ([[2**60, nan]], {}, "bad-value"),
        ([[1, 2]], {"maximize": ["min", "min"]}, "bad-option"),
        ([[1, 2]], {"maximize": [1, -1]}, "bad-option"),
        ([[1, 2]], {"maximize": [True]}, "bad-option"),
        ([[1, 2]], {"workers": 0}, "bad-option"),
    ],
)
def test_bad_input_is_refused(function, points, options, code):
    with pytest.raises(InputError) as caught:
        function(points, **options)
    assert caught.value.code == code


@pytest.mark.parametrize("function", [pareto_mask, pareto_layers])
def test_nan_in_a_stack_is_named(function):
    with pytest.raises(InputError, match=r"points\[1, 0, 1\]"):
        function([[[1, 2]], [[3, nan]]])


@pytest.mark.parametrize(
    ("name", "on_front", "n_layers"),
    [
        ("test2D-200k.inp.xz", 49_082, 50_137),
        ("DTLZLinearShape.3d.front.1000pts.10", 10_000, 1),
        ("ran.1000pts.4d.10", 1589, 9),
        ("DTLZSphereShape.5d.front.500pts.10", 5000, 1),
        ("rmnk_0.0_10_16_1_0_random_search_1.txt.xz", 23_359, 1),
    ],
)
def test_optimiser_runs(data, name, on_front, n_layers):
    points = np.loadtxt(data / "fronts" / name)
    assert (pareto_mask(points).sum(), pareto_layers(points).max() + 1) == (on_front, n_layers)


@pytest.mark.parametrize(("m", "on_front", "n_layers"), [(2, 34, 66), (3, 100, 44)])
def test_image_models(data, m, on_front, n_layers):
    table = pd.read_csv(data / "fronts" / "timm-imagenet.csv", thousands=",")
    points, maximize = table[["top1", "param_count", "img_size"][:m]], [True, False, False][:m]
    assert pareto_mask(points, maximize).sum() == on_front
    assert pareto_layers(points, maximize).max() + 1 == n_layers
