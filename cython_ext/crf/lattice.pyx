"""The gene grammar: which sites may follow which, as a semi-Markov lattice over a table of sites.

Nodes that open the same type of segment form a linked list. A node's score excludes the prefix sum of the
state that it opens, so that an edge adds only a length score. Each node is followed by an accumulator node,
the sum of its list so far, which replaces all nodes beyond the end of the length table.
"""

import numpy as np

from libc.stdint cimport INT64_MAX, int8_t
from libc.string cimport memset

from constants cimport *

include "graph.pxi"

cdef enum:
    # Node lists. Each type of exon has three, one per frame.
    AFTER_START = 0
    AFTER_ACCEPTOR = 3
    EXON_FROM_EDGE = 6
    IN_SPLIT_START = 9
    IN_SPLIT_STOP = 12
    BETWEEN_GENES = 15
    INTRON_FROM_EDGE = 16
    FINISHED = 17
    INTRONS = 18  # one list for each class of split codon
    LIST_COUNT = 64


@cython.final
cdef class _Lattice:
    cdef Graph graph
    cdef const Site* sites
    cdef const IntronHint* hints
    cdef Py_ssize_t hint_count, next_hint
    cdef const double[::1] weights
    cdef const uint8_t[::1] may_be_stop, class_phase
    cdef const int8_t[:, ::1] intron_class, split_start_class
    cdef const uint8_t[:, ::1] junction
    cdef int64_t max_table_length, scalar_offset, min_intron, max_intron, min_partial_intron
    cdef double gap_end_score, gap_crossing_score

    cdef Node node
    cdef int32_t list_heads[LIST_COUNT]
    cdef int64_t min_run_start[STATES]
    cdef double prefix[STATES]
    cdef int64_t last_gap_end  # or NONE

    cdef int add_edges(self, int list_index, int state, int64_t min_length, int64_t max_length,
                       int table) except -1 nogil:
        """Add a candidate edge from each node of a list that lies at a legal distance, scored by its length."""
        cdef int32_t weight_index, index = self.list_heads[list_index]
        cdef int64_t length
        cdef Node* node
        while index != NONE:
            node = self.graph.nodes + index
            length = self.node.position - node.position
            if node.position < self.min_run_start[state] or length > max_length:
                break
            if length >= min_length:
                weight_index = table * (self.max_table_length + 1) + min(length, self.max_table_length)
                if length >= self.max_table_length:
                    if max_length == INT64_MAX:
                        return self.graph.add_candidate_edge(index + 1, self.weights[weight_index], weight_index, NONE)
                    if node[1].alpha + self.weights[weight_index] < self.graph.best - 30:
                        break  # the sum of the remaining nodes is negligible
                self.graph.add_candidate_edge(index, self.weights[weight_index], weight_index, NONE)
            index = node.previous
        return 0

    cdef int add_flat_edges(self, int list_index, int state, int64_t min_length, int weight_index,
                            int64_t min_start=NONE) except -1 nogil:
        """Like add_edges, for a segment with no length table: intergenic DNA, or a partial exon or intron."""
        cdef int32_t index = self.list_heads[list_index]
        cdef int64_t length, max_length = self.max_intron if state == INTRON else INT64_MAX
        cdef double score = 0 if weight_index == NONE else self.weights[weight_index]
        cdef Node* node
        while index != NONE:
            node = self.graph.nodes + index
            length = self.node.position - node.position
            if node.position < max(self.min_run_start[state], min_start) or length > max_length:
                break
            if length >= min_length:
                if max_length == INT64_MAX and min_start == NONE:
                    return self.graph.add_candidate_edge(index + 1, score, weight_index, NONE)
                self.graph.add_candidate_edge(index, score, weight_index, NONE)
            index = node.previous
        return 0

    cdef int add_hinted_edges(self, int list_index) except -1 nogil:
        """Add a candidate edge for each hinted intron that ends at the current site."""
        cdef Py_ssize_t hint_index, index
        cdef int64_t length, sequence_index = self.sites[self.node.site_index].sequence_index
        cdef int32_t weight_index
        cdef double score, bonus
        cdef const IntronHint* hint
        cdef Node* node
        for hint_index in range(self.next_hint, self.hint_count):
            hint = self.hints + hint_index
            if hint.sequence_index != sequence_index or hint.acceptor != self.node.position:
                break
            length = hint.acceptor - hint.donor
            weight_index = INTRON_LENGTH * (self.max_table_length + 1) + min(length, self.max_table_length)
            for index in range(self.graph.find_first_node(hint.donor), self.graph.node_count):
                node = self.graph.nodes + index
                if node.position != hint.donor or hint.donor < self.min_run_start[INTRON]:
                    break
                if node.list_index == list_index and node.state != ACCUMULATOR:
                    score, bonus = self.weights[weight_index], hint.bonus
                    if node.site_type == DONOR and self.node.site_type == ACCEPTOR:
                        if self.min_intron <= length <= self.max_intron:  # it also has an ordinary edge
                            bonus = max(bonus, 0)
                            self.graph.add_candidate_edge(index, score, weight_index, CANCELS)
                    self.graph.add_candidate_edge(index, score + bonus, weight_index, hint_index)
        return 0

    cdef int add_node(self, int list_index, int previous_state, int state, int phase, double score,
                      bint reset_accumulator=False) except -1 nogil:
        """Make a node of the candidate edges, if there are any."""
        self.node.list_index, self.node.phase = list_index, phase
        self.node.previous_state, self.node.state = previous_state, state
        cdef int index = self.graph.add_node(self.node, score + self.prefix[previous_state] - self.prefix[state])
        if index != NONE and self.node.site_type != HINTED_DONOR:
            self.push_node(index, reset_accumulator)
        return 0

    cdef int push_node(self, int32_t index, bint reset_accumulator) except -1 nogil:
        """Push a node onto its list, and add its accumulator node directly after it."""
        cdef Node node = self.graph.nodes[index]
        cdef int32_t previous = self.list_heads[node.list_index]
        self.graph.nodes[index].previous, self.list_heads[node.list_index] = previous, index
        self.graph.add_candidate_edge(index, 0, NONE, NONE)
        if previous != NONE and not reset_accumulator:
            if self.graph.nodes[previous].position >= self.min_run_start[node.state]:
                self.graph.add_candidate_edge(previous + 1, 0, NONE, NONE)
        node.state = ACCUMULATOR
        self.graph.add_node(node, 0)
        return 0

    cdef int add_root(self, int list_index, int state, double score) except -1 nogil:
        self.node.list_index, self.node.phase = list_index, 0
        self.node.previous_state, self.node.state = INTERGENIC, state
        return self.push_node(self.graph.add_root(self.node, score), True)

    cdef int begin_sequence(self) except -1 nogil:
        cdef int k
        self.graph.clear()
        self.last_gap_end = NONE
        for k in range(LIST_COUNT):
            self.list_heads[k] = NONE
        for k in range(STATES):
            self.prefix[k], self.min_run_start[k] = 0, self.node.position
        self.add_root(BETWEEN_GENES, INTERGENIC, 0)
        if self.node.site_type == SEQUENCE_START:
            for k in range(3):
                self.add_root(EXON_FROM_EDGE + k, k, 0)
            self.add_root(INTRON_FROM_EDGE, INTRON, 0)
        return 0

    cdef void advance_to_site(self, const Site* site) noexcept nogil:
        cdef int k
        cdef int64_t length = site.position - (site - 1).position
        for k in range(4):
            self.prefix[k] += site.content[k] + length * self.weights[self.scalar_offset + (k == INTRON)]
        for k in range(STATES):
            if site.max_run_length[k] != UNLIMITED:
                self.min_run_start[k] = max(self.min_run_start[k], site.position - site.max_run_length[k])

    cdef int end_exon(self, int frame, int after_start, int after_acceptor) except -1 nogil:
        self.add_edges(AFTER_START + frame, frame, MIN_INTERNAL_EXON, INT64_MAX, after_start)
        self.add_edges(AFTER_ACCEPTOR + frame, frame, MIN_INTERNAL_EXON, INT64_MAX, after_acceptor)
        return self.add_flat_edges(EXON_FROM_EDGE + frame, frame, 1, self.scalar_offset + PARTIAL_EXON)

    cdef int visit_donor(self, const Site* site, int phase, int frame) except -1 nogil:
        cdef int split = self.intron_class[phase, site.bases_before]
        if split != NONE:
            self.end_exon(frame, FIRST_EXON, INTERNAL_EXON)
            self.add_node(INTRONS + split, frame, INTRON, phase, site.score[phase])
        split = self.split_start_class[phase, site.bases_before]
        if split != NONE:
            self.add_edges(IN_SPLIT_START + frame, frame, phase, phase, FIRST_EXON)
            self.add_node(INTRONS + split, frame, INTRON, phase, site.score[phase])
        return 0

    cdef int end_intron(self, const Site* site, int phase, int outcome) except -1 nogil:
        cdef int split
        for split in range(self.class_phase.shape[0]):
            if self.class_phase[split] == phase and self.junction[split, site.bases_after] == outcome:
                if site.type == ACCEPTOR:
                    self.add_edges(INTRONS + split, INTRON, self.min_intron, self.max_intron, INTRON_LENGTH)
                self.add_hinted_edges(INTRONS + split)
        return 0

    cdef int visit_acceptor(self, const Site* site, int phase, int frame) except -1 nogil:
        self.end_intron(site, phase, CONTINUES)
        if site.type == ACCEPTOR:
            self.add_flat_edges(INTRON_FROM_EDGE, INTRON, self.min_partial_intron, self.scalar_offset + PARTIAL_INTRON)
        # AG|A is a stop in some codes: it is about to end the older exons of this frame, but not this one.
        cdef bint reset_accumulator = phase == 2 and self.may_be_stop[5 * site.bases_before + site.bases_after // 5]
        self.add_node(AFTER_ACCEPTOR + frame, INTRON, frame, phase, site.score[phase], reset_accumulator)
        self.end_intron(site, phase, ENDS_GENE)
        return self.add_node(IN_SPLIT_STOP + frame, INTRON, frame, phase, site.score[phase])

    cdef int visit_site(self, const Site* site) except -1 nogil:
        cdef int list_index, phase, frame = site.position % 3
        if site.type == START or site.type == SPLIT_START:
            self.add_flat_edges(BETWEEN_GENES, INTERGENIC, 0, NONE)
            list_index = AFTER_START if site.type == START else IN_SPLIT_START
            self.add_node(list_index + frame, INTERGENIC, frame, 0, site.score[0])
        elif site.type == STOP:
            self.end_exon(frame, SINGLE_EXON, LAST_EXON)
            self.add_node(BETWEEN_GENES, frame, INTERGENIC, 0, site.score[0])
        elif site.type == SPLIT_STOP:
            self.add_edges(IN_SPLIT_STOP + frame, frame, 1, 2, LAST_EXON)
            self.add_node(BETWEEN_GENES, frame, INTERGENIC, 0, 0)
        elif site.type == DONOR or site.type == HINTED_DONOR:
            for phase in range(3):
                if site.phases >> phase & 1:
                    self.visit_donor(site, phase, (frame + 3 - phase) % 3)
        elif site.type == ACCEPTOR or site.type == HINTED_ACCEPTOR:
            while self.next_hint < self.hint_count and (
                self.hints[self.next_hint].sequence_index < site.sequence_index
                or self.hints[self.next_hint].sequence_index == site.sequence_index
                and self.hints[self.next_hint].acceptor < site.position
            ):
                self.next_hint += 1
            for phase in range(3):
                if site.phases >> phase & 1:
                    self.visit_acceptor(site, phase, (frame + 3 - phase) % 3)
        elif site.type == GAP_START:
            self.end_partial_genes(BETWEEN_GENES, self.gap_end_score)
        elif site.type == GAP_END:
            self.leave_gap()
        return 0

    cdef int end_partial_genes(self, int target_list, double score) except -1 nogil:
        """End every open exon and intron at the current site, in nodes of `target_list`."""
        cdef int k, list_index, intron_weight = self.scalar_offset + PARTIAL_INTRON
        for k in range(3):
            for list_index in range(AFTER_START, IN_SPLIT_START, 3):
                self.add_flat_edges(list_index + k, k, 1, self.scalar_offset + PARTIAL_EXON)
            self.add_node(target_list, k, INTERGENIC, 0, score)
        # A partial intron crosses no gap, so that each partial transcript has one path.
        self.add_flat_edges(INTRON_FROM_EDGE, INTRON, self.min_partial_intron, intron_weight)
        for k in range(self.class_phase.shape[0]):
            self.add_flat_edges(INTRONS + k, INTRON, self.min_partial_intron, intron_weight, self.last_gap_end)
        return self.add_node(target_list, INTRON, INTERGENIC, 0, score)

    cdef int leave_gap(self) except -1 nogil:
        """Score the introns that cross the gap before the current site, and begin partial genes."""
        cdef int state, list_index
        self.last_gap_end = self.node.position
        if self.gap_crossing_score == -INFINITY:
            self.min_run_start[INTRON] = self.node.position
        else:
            self.prefix[INTRON] += self.gap_crossing_score
        for state in range(INTERGENIC):
            list_index = INTRON_FROM_EDGE if state == INTRON else EXON_FROM_EDGE + state
            self.list_heads[list_index] = NONE
            self.add_flat_edges(BETWEEN_GENES, INTERGENIC, 0, NONE)
            self.add_node(list_index, INTERGENIC, state, 0, self.gap_end_score)
        return 0

    cdef int finish_sequence(self) except -2 nogil:
        """Return the node that sums all complete paths, or NONE if the labels allow none."""
        self.add_flat_edges(BETWEEN_GENES, INTERGENIC, 0, NONE)
        self.add_node(FINISHED, INTERGENIC, INTERGENIC, 0, 0)
        if self.node.site_type == SEQUENCE_END:
            self.end_partial_genes(FINISHED, 0)
        return NONE if self.list_heads[FINISHED] == NONE else self.list_heads[FINISHED] + 1

    cdef int run_forward(self, Py_ssize_t first, Py_ssize_t last) except -2 nogil:
        cdef Py_ssize_t site_index
        for site_index in range(first, last + 1):
            self.node.position, self.node.site_type = self.sites[site_index].position, self.sites[site_index].type
            self.node.site_index = site_index
            if site_index == first:
                self.begin_sequence()
            else:
                self.advance_to_site(self.sites + site_index)
            self.visit_site(self.sites + site_index)
        return self.finish_sequence()

    cdef void collect_posteriors(self, Py_ssize_t first, Py_ssize_t last, double[:, ::1] occupancy,
                                 double[:, ::1] marginals, double* counts) noexcept nogil:
        """Convert the nodes' posteriors into those of each site and of the interval before it."""
        cdef double running[STATES]
        cdef Py_ssize_t site_index, length, index = 0
        cdef int k
        cdef Node* node
        for k in range(STATES):
            running[k] = 0
        for site_index in range(first, last + 1):
            if site_index > first:
                length = self.sites[site_index].position - self.sites[site_index - 1].position
                for k in range(4):
                    occupancy[site_index, k] = running[k]
                    counts[self.scalar_offset + (k == INTRON)] += running[k] * length
            while index < self.graph.node_count and self.graph.nodes[index].site_index == site_index:
                node = self.graph.nodes + index
                if node.state != ACCUMULATOR:
                    running[node.state] += node.posterior
                    running[node.previous_state] -= node.posterior
                    marginals[site_index, node.phase] += node.posterior
                index += 1


def solve(sites, const double[::1] weights, hints, double min_alternative_probability, *,
          const uint8_t[::1] may_be_stop, const uint8_t[::1] class_phase, const uint8_t[:, ::1] junction,
          const int8_t[:, ::1] intron_class, const int8_t[:, ::1] split_start_class, int64_t min_intron,
          int64_t max_intron, int64_t min_partial_intron, double gap_end_score, double gap_crossing_score):
    cdef const uint8_t[::1] site_bytes = sites.view(np.uint8), hint_bytes = hints.view(np.uint8)
    cdef Py_ssize_t site_count = len(sites), first = 0, last, solved_count = 0
    cdef _Lattice lattice = _Lattice()
    cdef Graph graph = Graph()
    cdef int last_node, sequence_index
    lattice.graph, lattice.weights, lattice.sites = graph, weights, <Site*> &site_bytes[0]
    lattice.hints, lattice.hint_count = <IntronHint*> &hint_bytes[0], len(hints)
    lattice.may_be_stop, lattice.class_phase, lattice.junction = may_be_stop, class_phase, junction
    lattice.intron_class, lattice.split_start_class = intron_class, split_start_class
    lattice.scalar_offset = weights.shape[0] - SCALAR_COUNT
    lattice.max_table_length = lattice.scalar_offset // TABLE_COUNT - 1
    lattice.min_intron, lattice.max_intron = min_intron, max_intron or INT64_MAX
    lattice.min_partial_intron = min_partial_intron
    lattice.gap_end_score, lattice.gap_crossing_score = gap_end_score, gap_crossing_score

    sequence_count = np.count_nonzero(sites["type"][:site_count - 1] == SEQUENCE_END) + 1
    result = {
        "log_z": np.full(sequence_count, -np.inf),
        "best_score": np.full(sequence_count, -np.inf),
        "occupancy": np.empty((site_count, 4)),
        "marginals": np.empty((site_count, 3)),
        "length_counts": np.zeros(weights.shape[0]),
        "hint_marginals": np.zeros(len(hints)),
    }
    cdef double[::1] log_z = result["log_z"], best_score = result["best_score"]
    cdef double[::1] length_counts = result["length_counts"], hint_marginals = result["hint_marginals"]
    cdef double[:, ::1] occupancy = result["occupancy"], marginals = result["marginals"]
    alternatives = [graph.pop_steps(0)]
    with nogil:
        memset(&occupancy[0, 0], 0, site_count * 4 * sizeof(double))
        memset(&marginals[0, 0], 0, site_count * 3 * sizeof(double))
        while first < site_count:
            last = first
            while last + 1 < site_count and lattice.sites[last].type != SEQUENCE_END:
                last += 1
            last_node = lattice.run_forward(first, last)
            if last_node != NONE:
                sequence_index = lattice.sites[first].sequence_index
                log_z[solved_count] = graph.nodes[last_node].alpha
                best_score[solved_count] = graph.nodes[last_node].best
                graph.run_backward(last_node, &length_counts[0], &hint_marginals[0])
                lattice.collect_posteriors(first, last, occupancy, marginals, &length_counts[0])
                graph.trace_best(last_node, sequence_index)
                if min_alternative_probability > 0:
                    with gil:
                        alternatives.append(graph.collect_alternative_steps(sequence_index, min_alternative_probability))
            first, solved_count = last + 1, solved_count + 1
    return result | {"best_steps": graph.pop_steps(0), "alternative_steps": np.concatenate(alternatives)}
