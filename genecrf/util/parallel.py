"""Order-preserving parallel map."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

_TASKS_PER_THREAD = 4


def count_available_cores() -> int:
    """Return the number of cores in this process's affinity mask."""
    return os.process_cpu_count() or 1


def map_in_order[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """Apply `function` to `tasks` on `threads` threads, with a bounded number of tasks in memory.

    The calling thread is one of them: it runs a queued task instead of waiting for a result.
    """
    if threads == 1:
        yield from map(function, tasks)
        return
    tasks, executor = iter(tasks), ThreadPoolExecutor(threads - 1)
    pending: deque[tuple[Task, Future[Result]]] = deque()
    try:
        while True:
            new_tasks = islice(tasks, _TASKS_PER_THREAD * threads - len(pending))
            pending += ((task, executor.submit(function, task)) for task in new_tasks)
            if not pending:
                return
            first_future = pending[0][1]
            for index, (task, future) in enumerate(pending):
                if first_future.done():
                    break
                if future.cancel():
                    pending[index] = task, _wrap_result(function(task))
            yield pending.popleft()[1].result()
    finally:
        executor.shutdown(cancel_futures=True)


def _wrap_result[Result](result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future
