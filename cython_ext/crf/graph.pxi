# Forward, backward and best path on an acyclic graph that grows one node at a time.
# It is included in lattice.pyx, so that the compiler can inline its calls.

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdlib cimport free
from libc.string cimport memcpy

from genecrf.kernels.constants import STEP

# An edge this far below the best into its node has about 1e-6 of its weight, and is pruned.
cdef double BEAM = 14

cdef enum:
    NONE = -1
    CANCELS = -2  # in Edge.hint_index: subtracts the ordinary edge that a hinted intron replaces
    ACCUMULATOR = 255  # in Node.state: the running sum of a node list, not a position in a gene

cdef struct Node:
    int64_t position
    double alpha  # log of the summed weight of all paths to here
    double best  # score of the best of them
    double posterior
    double best_fraction  # the best edge's fraction of alpha
    int32_t best_source
    int32_t edges_end
    int32_t site_index
    int32_t previous  # the previous node in its list
    uint8_t state  # the state that begins here
    uint8_t previous_state  # the state that ends here
    uint8_t site_type
    uint8_t phase
    uint8_t list_index

cdef struct Edge:
    double fraction  # of the target's alpha; a log weight until the target is complete
    int32_t source
    int32_t weight_index
    int32_t hint_index


@cython.final
cdef class Graph:
    cdef Node* nodes
    cdef Edge* edges
    cdef Step* steps
    cdef Py_ssize_t node_count, node_capacity, edge_count, edge_capacity, step_count, step_capacity
    cdef Py_ssize_t first_candidate
    cdef double max_value, best, best_value
    cdef int32_t best_source

    def __dealloc__(self):
        free(self.nodes)
        free(self.edges)
        free(self.steps)

    cdef void clear(self) noexcept nogil:
        self.node_count = self.edge_count = self.first_candidate = 0
        self.max_value = self.best = -INFINITY

    cdef inline int add_candidate_edge(self, int32_t source, double score, int32_t weight_index,
                                       int32_t hint_index) except -1 nogil:
        """Add a candidate edge from source into the next node."""
        cdef double value = self.nodes[source].alpha + score, best = self.nodes[source].best + score
        if best > self.best and hint_index != CANCELS:
            self.best, self.best_source, self.best_value = best, source, value
        if value > self.max_value - BEAM:
            self.max_value = max(self.max_value, value)
            reserve_capacity(<void**> &self.edges, &self.edge_capacity, self.edge_count + 1, sizeof(Edge))
            self.edges[self.edge_count] = Edge(value, source, weight_index, hint_index)
            self.edge_count += 1
        return 0

    cdef inline double compute_weight(self, double value) noexcept nogil:
        return 1 if value == self.max_value else exp(value - self.max_value)

    cdef int add_node(self, Node node, double score) except -2 nogil:
        """Add the node that the candidate edges lead to, and return its index, or NONE if there are none."""
        cdef Py_ssize_t edge_index, retained_end = self.first_candidate
        cdef double total = 0
        cdef Edge edge
        if self.max_value == -INFINITY:
            return NONE
        for edge_index in range(self.first_candidate, self.edge_count):
            edge = self.edges[edge_index]
            if edge.fraction > self.max_value - BEAM:
                edge.fraction = self.compute_weight(edge.fraction)
                if edge.hint_index == CANCELS:
                    edge.fraction = -edge.fraction
                total += edge.fraction
                self.edges[retained_end] = edge
                retained_end += 1
        for edge_index in range(self.first_candidate, retained_end):
            self.edges[edge_index].fraction /= total
        self.edge_count = self.first_candidate = retained_end
        cdef int index = self.add_root(node, self.max_value + log(total) + score)
        self.nodes[index].best, self.nodes[index].best_source = self.best + score, self.best_source
        self.nodes[index].best_fraction = self.compute_weight(self.best_value) / total
        self.max_value = self.best = -INFINITY
        return index

    cdef int add_root(self, Node node, double score) except -1 nogil:
        """Add a node that paths begin at."""
        reserve_capacity(<void**> &self.nodes, &self.node_capacity, self.node_count + 1, sizeof(Node))
        node.alpha = node.best = score
        node.posterior, node.best_fraction, node.best_source, node.edges_end = 0, 1, NONE, self.edge_count
        self.nodes[self.node_count] = node
        self.node_count += 1
        return self.node_count - 1

    cdef Py_ssize_t find_first_node(self, int64_t position) noexcept nogil:
        """Return the index of the first node at or after `position`."""
        cdef Py_ssize_t middle, low = 0, high = self.node_count
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.nodes[middle].position < position else (low, middle)
        return low

    cdef void run_backward(self, int32_t last_node, double* weight_counts, double* hint_marginals) noexcept nogil:
        """Run the backward pass from last_node: set each posterior, and accumulate weight_counts and hint_marginals."""
        cdef int32_t index, edge_index
        cdef double edge_posterior
        cdef Edge* edge
        self.nodes[last_node].posterior = 1
        for index in range(last_node, 0, -1):
            if self.nodes[index].posterior < 1e-14:
                continue
            for edge_index in range(self.nodes[index - 1].edges_end, self.nodes[index].edges_end):
                edge = self.edges + edge_index
                edge_posterior = self.nodes[index].posterior * edge.fraction
                self.nodes[edge.source].posterior += edge_posterior
                if edge.weight_index >= 0:
                    weight_counts[edge.weight_index] += edge_posterior
                if edge.hint_index >= 0:
                    hint_marginals[edge.hint_index] += edge_posterior

    cdef int add_step(self, int32_t index, int32_t sequence_index, double fraction) except -1 nogil:
        cdef Node* node = self.nodes + index
        cdef double score = node.best
        if node.previous_state == INTERGENIC:
            score = 0 if node.best_source == NONE else self.nodes[node.best_source].best
        reserve_capacity(<void**> &self.steps, &self.step_capacity, self.step_count + 1, sizeof(Step))
        self.steps[self.step_count] = Step(
            node.position, node.posterior, fraction, score, sequence_index, node.site_index,
            node.site_type, node.state, node.previous_state
        )
        self.step_count += 1
        return 0

    cdef int trace_best(self, int32_t last_node, int32_t sequence_index) except -1 nogil:
        """Record the genes of the best path, last step first."""
        cdef int32_t source, index = last_node
        cdef double fraction
        while self.nodes[index].state == ACCUMULATOR:
            index = self.nodes[index].best_source
        while index != NONE:
            fraction, source = self.nodes[index].best_fraction, self.nodes[index].best_source
            while source != NONE and self.nodes[source].state == ACCUMULATOR:
                fraction, source = fraction * self.nodes[source].best_fraction, self.nodes[source].best_source
            if self.nodes[index].state != INTERGENIC or self.nodes[index].previous_state != INTERGENIC:
                self.add_step(index, sequence_index, fraction)
            index = source
        return 0

    cdef int trace_alternatives(self, int32_t index, int32_t sequence_index, double min_probability) except -1:
        """Record every transcript that ends at a node and has a probability of at least min_probability."""
        cdef int32_t edge_index
        cdef double probability, fraction
        cdef Edge* edge
        stack = [(index, self.nodes[index].posterior, 1.0, ())]
        while stack:
            index, probability, fraction, path = stack.pop()
            if self.nodes[index].state != ACCUMULATOR:
                path, fraction = (*path, (index, fraction)), 1.0
                if self.nodes[index].previous_state == INTERGENIC:
                    # A step's fraction is that of the edges from the previous step, which the trace visits later.
                    for (node, _), (_, next_fraction) in zip(path, (*path[1:], (NONE, 1.0))):
                        self.add_step(node, sequence_index, next_fraction)
                    continue
            for edge_index in range(self.nodes[index - 1].edges_end, self.nodes[index].edges_end):
                edge = self.edges + edge_index
                if probability * edge.fraction >= min_probability:
                    stack.append((edge.source, probability * edge.fraction, fraction * edge.fraction, path))
        return 0

    cdef object collect_alternative_steps(self, int32_t sequence_index, double min_probability):
        cdef Py_ssize_t index, first = self.step_count
        cdef Node* node
        for index in range(self.node_count):
            node = self.nodes + index
            if node.state == INTERGENIC != node.previous_state and node.posterior >= min_probability:
                self.trace_alternatives(index, sequence_index, min_probability)
        return self.pop_steps(first)

    cdef object pop_steps(self, Py_ssize_t first):
        """Remove and return the steps from `first` on, each gene's from 5' to 3'."""
        cdef uint8_t[::1] table
        steps = np.empty(self.step_count - first, STEP)
        if len(steps):
            table = steps.view(np.uint8)
            memcpy(&table[0], self.steps + first, table.shape[0])
        self.step_count = first
        return steps[::-1]
