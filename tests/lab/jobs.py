"""Submit jobs to a lab cluster, and watch them through qstat and through their own processes."""

from contextlib import suppress

from .sealed import wait_for


class Jobs:
    def __init__(self, cluster):
        self.cluster = cluster

    def submit(self, queue, *options, slots=1, user="guest1", seconds=3600):
        """Returns the job's number, as text."""
        parallel = ("-pe", "smp", slots) if slots > 1 and "-pe" not in options else ()
        where = ("-q", queue) if queue else ()
        qsub = ("qsub", "-terse", "-b", "y", "-shell", "n", "-o", "/dev/null", "-j", "y", *where, *parallel, *options)
        return self.cluster.run(*qsub, "/bin/sleep", seconds, user=user).split()[0].partition(".")[0]

    def guests(self, *sizes, node="node1", options=(), user="guest1"):
        """Start a guest of each size on one node, and wait for their processes: state `r` comes before those."""
        numbers = [self.submit(f"guest.q@{node}", *options, slots=size, user=user) for size in sizes]
        self.wait_running(*numbers)
        tasks = {task for task in self.states() if task.partition(".")[0] in numbers}
        wait_for(lambda: tasks <= self.processes().keys(), what=f"the processes of {numbers}")
        return numbers

    def owner(self, slots=1, node="node1", options=(), queue="owner.q"):
        number = self.submit(f"{queue}@{node}", *options, slots=slots, user="owner1")
        self.wait_running(number)
        return number

    def delete(self, *numbers):
        self.cluster.run("qdel", *numbers)
        wait_for(lambda: not any(self._of(number) for number in numbers), what=f"{numbers} to end")

    def wait_running(self, *numbers):
        def started():
            found = [self._of(number) for number in numbers]
            return all(states and not any(set(state) & set("qt") for state in states) for states in found)

        self.cluster.run("qconf", "-tsm")
        wait_for(started, 60, f"{numbers} to run")

    def states(self):
        """qstat's state of each task, such as {"4": "r", "5.2": "s"}."""
        found = {}
        for fields in map(str.split, self.cluster.run("qstat", "-u", "*").splitlines()[2:]):
            task = fields[9:] if "@" in fields[7] else fields[8:]
            found[".".join([fields[0], *task])] = fields[4]
        return found

    def processes(self):
        """The kernel's state of each task's own process: T when it is stopped."""
        found = {}
        for process in self.cluster.sealed.proc.glob("[0-9]*"):
            with suppress(OSError, KeyError, ValueError):
                name, _bracket, rest = (process / "stat").read_text().rpartition(") ")
                state, parent = rest.split()[:2]
                if name.endswith("(sleep"):
                    entries = (process / "environ").read_text("latin-1").split("\0")
                elif name.endswith("(sge_shepherd") and state == "T":  # stopped before it became the job's command
                    entries = (process.with_name(parent) / "cwd" / "environment").read_text("latin-1").split("\n")
                else:
                    continue
                variables = {key: value for key, _equals, value in (entry.partition("=") for entry in entries)}
                task = variables["SGE_TASK_ID"]
                found[variables["JOB_ID"] + (f".{task}" if task.isdigit() else "")] = state
        return found

    def stopped(self):
        return {task for task, state in self.processes().items() if state == "T"}

    def wait_stopped(self, *tasks, seconds=30):
        """Wait until exactly these tasks are stopped, by qstat's word and by the kernel's."""

        def agreed():
            return self.stopped() == set(tasks) == {task for task, state in self.states().items() if "s" in state}

        try:
            wait_for(agreed, seconds)
        except TimeoutError:
            raise AssertionError(f"wanted {tasks} stopped: {self.states()}, {self.processes()}") from None

    def _of(self, number):
        return [state for task, state in self.states().items() if number in (task, task.partition(".")[0])]
