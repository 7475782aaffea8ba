# The scan of one window's score columns for surviving sites. It is included in site_scan.pyx.

cdef inline int get_passing_signals(const float* scores, const float* thresholds) noexcept nogil:
    """Return the signal bits of the site types whose `scores` on one base reach their `thresholds`."""
    cdef int phase, signal = IS_GAP_EDGE
    signal |= IS_START * (scores[START_COLUMN] >= thresholds[START_COLUMN])
    signal |= IS_STOP * (scores[STOP_COLUMN] >= thresholds[STOP_COLUMN])
    for phase in range(3):
        signal |= IS_DONOR * (scores[DONOR_COLUMN + phase] >= thresholds[DONOR_COLUMN + phase])
        signal |= IS_ACCEPTOR * (scores[ACCEPTOR_COLUMN + phase] >= thresholds[ACCEPTOR_COLUMN + phase])
    return signal


@cython.final
cdef class _Scanner:
    cdef Site* sites
    cdef Py_ssize_t count, capacity
    cdef const uint8_t[::1] signals
    cdef const uint8_t[:, ::1] completes_stop
    cdef const float[::1] thresholds
    cdef bint applies_labels
    cdef double gap_intron_score
    cdef bint finds_gaps
    cdef Py_ssize_t last_acceptor
    cdef Py_ssize_t content_end, stops_end  # the bases before these are in `content` and `min_run_start`
    cdef double content[4]
    cdef int64_t min_run_start[STATES]

    def __dealloc__(self):
        free(self.sites)

    cdef inline bint passes_threshold(self, const Row* row, Py_ssize_t i, int column, int phases) noexcept nogil:
        cdef int phase
        cdef bint is_kept = get_mask(row, i) & KEEP_SITE
        for phase in range(phases):
            is_kept |= row.scores[i * COLUMNS + column + phase] >= self.thresholds[column + phase]
        return is_kept

    cdef inline int get_donor_type(self, const Row* row, Py_ssize_t i) noexcept nogil:
        cdef bint is_hinted = get_mask(row, i) & HINT_DONOR
        if self.signals[5 * get_pair(row, i)] & IS_DONOR:
            return DONOR if is_hinted or self.passes_threshold(row, i, DONOR_COLUMN, 3) else -1
        return HINTED_DONOR if is_hinted else -1

    cdef inline int get_acceptor_type(self, const Row* row, Py_ssize_t i) noexcept nogil:
        cdef bint is_hinted = get_mask(row, i) & HINT_ACCEPTOR
        if self.signals[get_pair(row, i - 1)] & IS_ACCEPTOR:
            return ACCEPTOR if is_hinted or self.passes_threshold(row, i, ACCEPTOR_COLUMN, 3) else -1
        return HINTED_ACCEPTOR if is_hinted else -1

    cdef void sum_content(self, const Row* row, Py_ssize_t end) noexcept nogil:
        """Add the scores of the bases from content_end to `end` to `content`."""
        cdef Py_ssize_t i
        cdef int frame = (row.origin + self.content_end) % 3  # the frame whose codon starts on this base
        cdef const float* scores
        # The locals are by codon position of the current base, and rotate with it.
        cdef double first = self.content[frame], second = self.content[(frame + 2) % 3]
        cdef double third = self.content[(frame + 1) % 3], intron = self.content[INTRON]
        for i in range(self.content_end, end):
            scores = row.scores + i * COLUMNS
            if row.bases[i] != UNKNOWN_BASE:  # an unknown base has no content score
                first, second, third = third + scores[2], first + scores[0], second + scores[1]
                intron += scores[INTRON]
            else:
                first, second, third = third, first, second
                intron += self.gap_intron_score
        frame = (row.origin + end) % 3
        self.content[frame], self.content[(frame + 2) % 3], self.content[(frame + 1) % 3] = first, second, third
        self.content[INTRON], self.content_end = intron, end

    cdef void apply_stops(self, const Row* row, Py_ssize_t end) noexcept nogil:
        """Limit each frame's run by its last possible stop codon that ends after stops_end and by `end`."""
        cdef Py_ssize_t codon_end
        cdef int k, codon
        for k in range(3):
            for codon_end in range(end - k, self.stops_end, -3):
                codon = 5 * get_code_pair(row, codon_end - 3) + (row.codes[codon_end - 1] & BASE_BITS)
                if self.signals[codon] & MAY_BE_STOP:
                    self.limit_run((row.origin + codon_end) % 3, row.origin + codon_end - 2)
                    break
        self.stops_end = max(self.stops_end, end)

    cdef void apply_labels(self, const Row* row, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        """Limit the run of each state that the label mask forbids between `start` and `end`."""
        cdef Py_ssize_t i
        cdef int label, state
        for i in range(start, end):
            if row.label_mask[i] & ALL_LABELS:
                for label in range(STATES):
                    if row.label_mask[i] >> label & 1:
                        state = label if label >= INTRON else (row.origin + i + 3 - label) % 3
                        self.limit_run(state, row.origin + i + 1)

    cdef inline void limit_run(self, int state, int64_t min_start) noexcept nogil:
        self.min_run_start[state] = max(self.min_run_start[state], min_start)

    cdef int append_site(self, const Row* row, int site_type, Py_ssize_t index, int column=0,
                         int phases=0) except -1 nogil:
        cdef int k
        cdef Py_ssize_t scored_index = index - (site_type in (STOP, ACCEPTOR, HINTED_ACCEPTOR))
        if row.label_mask != NULL and self.applies_labels:
            self.apply_labels(row, self.content_end, index)
        self.sum_content(row, index)
        # A stop codon does not forbid the exon that it ends.
        self.apply_stops(row, index - (site_type == STOP or site_type == SPLIT_STOP))
        reserve_capacity(<void**> &self.sites, &self.capacity, self.count + 1, sizeof(Site))
        cdef Site* site = self.sites + self.count
        self.count += 1
        memset(site, 0, sizeof(Site))
        site.position, site.sequence_index, site.type = row.origin + index, row.sequence_index, site_type
        site.bases_before, site.bases_after = get_code_pair(row, index - 2), get_code_pair(row, index)
        cdef bint is_kept = get_mask(row, scored_index) >= KEEP_SITE
        for k in range(phases):
            site.score[k] = row.scores[scored_index * COLUMNS + column + k]
            site.phases |= (site.score[k] >= self.thresholds[column + k] or is_kept) << k
        for k in range(4):
            site.content[k], self.content[k] = self.content[k], 0
        for k in range(STATES):
            site.max_run_length[k] = UNLIMITED if self.min_run_start[k] < 0 else site.position - self.min_run_start[k]
            self.min_run_start[k] = -1
        return 0

    cdef int append_base_sites(self, const Row* row, Py_ssize_t i) except -1 nogil:
        """Append the sites directly before and after base i."""
        cdef int site_type = self.get_donor_type(row, i)
        cdef int signal_before = self.signals[5 * get_pair(row, i) + get_base(row, i + 2)]
        cdef int signal_after = self.signals[5 * get_pair(row, i - 2) + get_base(row, i)]
        cdef Py_ssize_t acceptor_distance = i - self.last_acceptor
        if self.finds_gaps and i > 0 and signal_after & IS_GAP_EDGE:
            self.append_site(row, GAP_START if row.bases[i] == UNKNOWN_BASE else GAP_END, i)
        if site_type >= 0:
            self.append_site(row, site_type, i, DONOR_COLUMN, 3)
        if signal_before & IS_START and self.passes_threshold(row, i, START_COLUMN, 1):
            self.append_site(row, START, i, START_COLUMN, 1)
        if row.bases[i] == A and (
            self.get_donor_type(row, i + 1) >= 0 or get_base(row, i + 1) == T and self.get_donor_type(row, i + 2) >= 0
        ):
            self.append_site(row, SPLIT_START, i)
        if acceptor_distance <= 2:
            if self.completes_stop[3 - acceptor_distance, get_code_pair(row, self.last_acceptor + 1)]:
                self.append_site(row, SPLIT_STOP, i + 1)
        if signal_after & IS_STOP and self.passes_threshold(row, i, STOP_COLUMN, 1):
            self.append_site(row, STOP, i + 1, STOP_COLUMN, 1)
        site_type = self.get_acceptor_type(row, i)
        if site_type >= 0:
            self.append_site(row, site_type, i + 1, ACCEPTOR_COLUMN, 3)
            self.last_acceptor = i
        return 0

    cdef Py_ssize_t list_site_bases(self, const Row* row, Py_ssize_t start, Py_ssize_t end,
                                    Py_ssize_t* indices) noexcept nogil:
        """Fill `indices` with the bases from `start` to `end` that score a surviving site, and return their count.

        Both loops always write and conditionally advance, since a branch would be mispredicted.
        """
        cdef Py_ssize_t i, k, candidate_count = 0, count = 0
        cdef int base, signal, previous_base = get_base(row, start + 1), pair = get_pair(row, start)
        cdef const uint8_t* signals = &self.signals[0]
        cdef const float* thresholds = &self.thresholds[0]
        cdef unsigned int history = 0  # the signals of the triplets that start at i - 2, i - 1 and i, a byte each
        cdef int candidate_signals[BLOCK_SIZE]
        for i in range(start - 2, start):
            history = history << 8 | signals[5 * get_pair(row, i) + get_base(row, i + 2)]
        for i in range(start, end):
            base = row.bases[i + 2] if i + 2 < row.width else UNKNOWN_BASE
            history = history << 8 | signals[5 * pair + base]
            pair, previous_base = 5 * previous_base + base, base
            signal = history & FIRST_BASE_SIGNALS | history >> 16 & LAST_BASE_SIGNALS
            if row.label_mask != NULL:
                signal |= IS_GAP_EDGE * (row.label_mask[i] >= KEEP_SITE)  # both survive whatever their score
            indices[candidate_count], candidate_signals[candidate_count] = i, signal
            candidate_count += signal != 0
        for k in range(candidate_count):
            indices[count] = indices[k]
            count += (candidate_signals[k] & get_passing_signals(row.scores + indices[k] * COLUMNS, thresholds)) != 0
        return count

    cdef int scan_row(self, const Row* row, Location location) except -1 nogil:
        cdef Py_ssize_t i, k, block_start, visited_end = location.start
        cdef Py_ssize_t search_start = max(location.start - 2, 0), search_end = min(location.end + 2, row.width)
        cdef Py_ssize_t indices[BLOCK_SIZE]
        self.content_end, self.stops_end, self.last_acceptor = location.start, location.start, -3
        for k in range(STATES):
            self.min_run_start[k] = -1
        for i in range(search_start, location.start):
            if self.get_acceptor_type(row, i) >= 0:
                self.last_acceptor = i
        if location.is_sequence_start:
            self.append_site(row, SEQUENCE_START, location.start)
        block_start = search_start
        while block_start < search_end:
            for k in range(self.list_site_bases(row, block_start, min(block_start + BLOCK_SIZE, search_end), indices)):
                # A split start or stop codon lies within two bases of its splice site.
                for i in range(max(indices[k] - 2, visited_end), min(indices[k] + 3, location.end)):
                    self.append_base_sites(row, i)
                    visited_end = i + 1
            block_start += BLOCK_SIZE
        return self.append_site(row, SEQUENCE_END if location.is_sequence_end else CHUNK_END, location.end)
