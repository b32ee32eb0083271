"""The batched helpers, checked against Blender's own mathutils."""

import bpy  # noqa: F401  (the wheel provides mathutils only once bpy is loaded)
import numpy as np
import pytest
from mathutils import Euler, Quaternion, Vector

from autodirector.maths import quaternions as q
from autodirector.maths.arrays import dot, unit

RANDOM = np.random.default_rng(1)
A, B = unit(RANDOM.normal(size=(2, 50, 4)))
U, V = RANDOM.normal(size=(2, 50, 3))


def assert_same_rotations(found, expected):
    found, expected = np.broadcast_arrays(found, np.array(expected))
    assert found * np.sign(dot(found, expected))[..., None] == pytest.approx(expected, abs=1e-5)


def test_multiply_and_inverse():
    expected = [Quaternion(a) @ Quaternion(b) for a, b in zip(A, B, strict=True)]
    assert_same_rotations(q.multiply(A, B), expected)
    assert_same_rotations(q.multiply(A, q.inverse(A)), q.IDENTITY)


def test_rotate():
    expected = np.array([Quaternion(a) @ Vector(v) for a, v in zip(A, V, strict=True)])
    assert q.rotate(A, V) == pytest.approx(expected, abs=1e-5)


def test_slerp_takes_the_short_way_and_accepts_equal_ends():
    expected = [Quaternion(a).slerp(Quaternion(b), 0.3) for a, b in zip(A, B, strict=True)]
    assert_same_rotations(q.slerp(A, B, 0.3), expected)
    assert_same_rotations(q.slerp(A, -A, 0.5), A)


def test_angles():
    assert_same_rotations(q.from_axis_angle(V, 2.0), [Quaternion(v, 2.0) for v in V])
    assert_same_rotations(q.from_euler(V), [Euler(v).to_quaternion() for v in V])


def test_matrices_round_trip_even_at_half_turns():
    rotations = np.concatenate([A, np.eye(4)])
    expected = np.array([Quaternion(a).to_matrix() for a in rotations])
    assert q.to_matrix(rotations) == pytest.approx(expected, abs=1e-5)
    assert_same_rotations(q.from_matrix(expected), rotations)


@pytest.mark.parametrize("end", [V, U, -U], ids=["any", "same", "opposite"])
def test_between(end):
    assert q.rotate(q.between(U, end), unit(U)) == pytest.approx(unit(end), abs=1e-9)


def test_continuous_removes_sign_flips():
    fixed = q.continuous(A)
    assert_same_rotations(fixed, A)
    assert (dot(fixed[1:], fixed[:-1]) >= 0).all()


def test_leading_shapes_broadcast():
    assert q.multiply(A[:, None], B[:3]).shape == (50, 3, 4)
    assert q.rotate(A[0], V).shape == (50, 3)
    assert q.slerp(A[0], B[0], np.linspace(0, 1, 7)).shape == (7, 4)
    assert q.from_matrix(q.to_matrix(A.reshape(5, 10, 4))).shape == (5, 10, 4)
