import threading
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genecrf.util.parallel import map_in_order


@pytest.mark.parametrize("threads", [1, 3])
def test_map_keeps_order_and_consumes_tasks_lazily(threads):
    tasks = count()
    assert list(islice(map_in_order(str, tasks, threads), 50)) == list(map(str, range(50)))
    assert next(tasks) <= 51 + 4 * threads


def test_the_calling_thread_is_one_of_the_threads():
    barrier = threading.Barrier(2, timeout=20)

    def get_thread(_task):
        barrier.wait()
        return threading.current_thread()

    threads = set(map_in_order(get_thread, range(2), 2))
    assert len(threads) == 2 and threading.current_thread() in threads


@given(st.integers(1, 4), st.integers(0, 30))
def test_an_error_in_any_task_propagates(threads, index):
    with pytest.raises(ZeroDivisionError):
        list(map_in_order(lambda task: 1 / (task - index), range(31), threads))
