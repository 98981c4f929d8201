import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from course import CourseError
from course.exercises import check
from course.lessons import speed as lesson
from course.lessons.speed.exercises import cache_misses, ordered_sum
from course.lessons.speed.explorers import replay


@pytest.mark.parametrize(("turns", "words"), [("AABBAABB", "total: 4. Nothing"), ("ABABABAB", "total: 2. Lost: 2.")])
def test_the_race_explorer_counts_lost_updates(turns, words):
    explorer = lesson.race_explorer()
    explorer.controls["schedule"].value = turns
    assert words in explorer.caption


def test_the_race_explorer_replays_a_students_own_turns():
    assert "total: 2. Lost: 4." in lesson.race_explorer("ABBBBABAAAAB").caption


@pytest.mark.parametrize("turns", ["", "abab", "ABC", 12])
def test_the_race_explorer_refuses_other_turns(turns):
    with pytest.raises(CourseError, match="As and Bs"):
        lesson.race_explorer(turns)


def test_three_additions_each_end_anywhere_from_two_to_six():
    places = itertools.combinations(range(12), 6)
    schedules = ("".join("AB"[i in chosen] for i in range(12)) for chosen in places)
    assert {replay(turns)[-1][2] for turns in schedules} == {2, 3, 4, 5, 6}


@pytest.mark.parametrize("capacity", [1, 2, 5])
def test_the_cache_agrees_with_pythons_own(capacity):
    addresses, fetched, missed = np.random.default_rng(0).integers(0, 30, 200), [], []
    read = functools.lru_cache(capacity)(fetched.append)
    for address in addresses.tolist():
        before = len(fetched)
        read(address // 4)
        missed.append(len(fetched) > before)
    assert cache_misses(addresses, 4, capacity).tolist() == missed


def test_tiles_cure_the_walk_down_the_columns():
    explorer, misses = lesson.cache_explorer(cache_misses), []
    for walk in explorer.controls["walk"].options:
        explorer.controls["walk"].value = walk
        misses.append(int(explorer.caption.split()[0]))
    assert misses == [16, 64, 16]


def test_the_stand_in_sums_on_real_threads():
    def add(buffer, lo, hi):
        buffer += sum(range(lo, hi))

    with ThreadPoolExecutor(3) as pool:
        total = ordered_sum(add, (2,), 101, 7, lambda job, shares: list(pool.map(job, range(shares))))
    assert total.tolist() == [5050, 5050]


def rows_of_one_array(add, shape, count, shares, run):
    buffers = np.zeros((shares, *shape))

    def job(i):
        for n in range(count * i // shares, count * (i + 1) // shares):
            add(buffers[i], n, n + 1)

    run(job, shares)
    return buffers.sum(axis=0)


def adds_inside_the_job(add, shape, count, shares, run):
    total = np.zeros(shape)

    def job(i):
        mine = np.zeros(shape)
        add(mine, count * i // shares, count * (i + 1) // shares)
        total[...] += mine

    run(job, shares)
    return total


def uses_no_threads(add, shape, count, shares, run):
    add(total := np.zeros(shape), 0, count)
    return total


def test_the_pretend_threads_judge_by_behaviour():
    assert check(rows_of_one_array, name="ordered_sum").passed
    assert check(adds_inside_the_job, name="ordered_sum").mistake == "finishing_order"
    assert "outside a job" in str(check(uses_no_threads, name="ordered_sum"))
