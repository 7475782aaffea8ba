# The second pass: from the rows of one node to the spans of a transcript.

cdef enum:
    SPAN_CACHE_SIZE = 4096

cdef object get_row_span = attrgetter("start", "end")
cdef list span_cache = [None] * SPAN_CACHE_SIZE
cdef int64_t cached_bounds[SPAN_CACHE_SIZE][2]


cdef tuple intern_span(int64_t start, int64_t end):
    """Isoforms share most of their exons, and these tuples are most of an annotation's memory."""
    cdef size_t slot = <size_t>(31 * start + end) % SPAN_CACHE_SIZE
    if span_cache[slot] is None or cached_bounds[slot][0] != start or cached_bounds[slot][1] != end:
        span_cache[slot] = (start, end)
        cached_bounds[slot][0], cached_bounds[slot][1] = start, end
    return span_cache[slot]


cdef list select_rows(list rows, int roles):
    """Return those of `rows` that have one of `roles`, in ascending order."""
    cdef list selected = []
    cdef Row row, previous = None
    cdef bint is_ascending = True, is_descending = True
    for row in rows:
        if row.role & roles:
            if previous is not None:
                is_ascending &= previous.start < row.start
                is_descending &= previous.start > row.start
            selected.append(row)
            previous = row
    if is_descending:
        selected.reverse()
    elif not is_ascending:
        selected.sort(key=get_row_span)
    return selected


cdef int append_span(list spans, int64_t start, int64_t end) except -1:
    """Append a span that starts no earlier than the last of `spans`, and merge the two if they touch."""
    if start >= end:
        return 0
    if spans and start <= <int64_t>(<tuple>spans[len(spans) - 1])[1]:
        previous_start, previous_end = spans.pop()
        start, end = previous_start, max(end, <int64_t>previous_end)
    spans.append(intern_span(start, end))
    return 0


cdef int64_t count_bases(list rows) noexcept:
    """Return the total length of the distinct ones among the ascending `rows`."""
    cdef Row row
    cdef int64_t length = 0, start = -1
    for row in rows:
        length += (row.end - row.start) * (row.start != start)
        start = row.start
    return length


@cython.final
cdef class Structure:
    """What the child rows of a node state about its transcript."""

    cdef list scored_rows
    cdef readonly tuple exons, utrs
    cdef readonly str strand, gene_id, cds_attributes
    cdef readonly list marked_attributes  # the attribute text of each coding row that has a marker
    cdef readonly int phase
    cdef readonly int64_t length, max_intron_length
    cdef readonly bint has_start_row, has_stop_row, has_consistent_phases
    cdef readonly bint is_disordered  # the CDS rows overlap, or differ in strand
    cdef readonly bint is_ambiguous  # the rows may belong to several transcripts

    def __init__(self, Node node):
        """Analyze the children of `node`, which include a CDS row."""
        cdef list rows = node.read_rows()
        cdef list cds_rows = select_rows(rows, CDS)
        if not cds_rows:
            raise ValueError(f"node {node.name} has no CDS row")
        cdef list stop_rows = select_rows(rows, STOP_CODON)
        cdef int64_t start_length = count_bases(select_rows(rows, START_CODON)), stop_length = count_bases(stop_rows)
        self.has_start_row, self.has_stop_row = start_length > 0, stop_length > 0
        self.is_ambiguous = start_length > 3 or stop_length > 3
        self.scored_rows = stop_rows + cds_rows
        self.strand = decode((<Row>cds_rows[0]).fields[6])
        self.check_rows(rows, cds_rows[0])
        self.read_cds(cds_rows, stop_rows)
        self.read_utrs(select_rows(rows, EXON | UTR))
        node.exons, node.utrs, node.cds_attributes = self.exons, self.utrs, self.cds_attributes

    cdef int check_rows(self, list rows, Row first_cds) except -1:
        cdef Row row
        cdef Text gene_field = first_cds.gene_field
        self.marked_attributes = []
        self.is_disordered = self.strand != "+" and self.strand != "-"
        for row in rows:
            if row.role & (CDS | START_CODON | STOP_CODON):
                self.is_disordered |= not is_equal(row.fields[6], first_cds.fields[6])
                if row.is_marked:
                    self.marked_attributes.append(row.get_attributes())
            if is_empty(gene_field):
                gene_field = row.gene_field
            self.is_ambiguous |= not (is_empty(row.gene_field) or is_equal(row.gene_field, gene_field))
        self.gene_id = first_cds.decode_name(gene_field)
        return 0

    cdef int read_cds(self, list cds_rows, list stop_rows) except -1:
        cdef Row row, previous = None, first = cds_rows[0], last = cds_rows[len(cds_rows) - 1]
        cdef bint is_plus = self.strand == "+"
        cdef bint is_numbered_upwards = last.exon_number > first.exon_number
        cdef Py_ssize_t id_changes = 0
        cdef list spans = []
        self.phase = max(first.phase if is_plus else last.phase, 0)
        self.has_consistent_phases = True
        self.cds_attributes = first.get_attributes()
        for row in stop_rows if not is_plus else ():
            append_span(spans, row.start, min(row.end, first.start))
        for row in cds_rows:
            if previous is not None:
                if row.start == previous.start and row.end == previous.end:
                    self.is_ambiguous |= not is_equal(row.id_field, previous.id_field)
                    continue
                self.is_disordered |= row.start < previous.end
                self.max_intron_length = max(self.max_intron_length, row.start - previous.end)
                self.has_consistent_phases &= (
                    follows_in_phase(previous, row) if is_plus else follows_in_phase(row, previous)
                )
                self.is_ambiguous |= not is_equal(row.protein_field, previous.protein_field)
                if row.exon_number >= 0 and previous.exon_number >= 0:  # must be strictly monotonic
                    self.is_ambiguous |= row.exon_number == previous.exon_number
                    self.is_ambiguous |= (row.exon_number > previous.exon_number) != is_numbered_upwards
                id_changes += not is_equal(row.id_field, previous.id_field)
                if self.cds_attributes and not is_equal(row.fields[8], previous.fields[8]):
                    self.cds_attributes = intersect_attributes(self.cds_attributes, row.get_attributes())
            append_span(spans, row.start, row.end)
            previous = row
        for row in stop_rows if is_plus else ():
            append_span(spans, max(row.start, last.end), row.end)
        # Most files give the rows of one CDS either one ID or all different ones.
        self.is_ambiguous |= 0 < id_changes < len(cds_rows) - 1
        self.exons = tuple(spans)
        for start, end in spans:
            self.length += <int64_t>end - <int64_t>start
        return 0

    cdef int read_utrs(self, list rows) except -1:
        cdef int64_t cds_start = self.exons[0][0], cds_end = self.exons[len(self.exons) - 1][1]
        cdef list spans = []
        cdef Row row
        for row in rows:
            append_span(spans, row.start, min(row.end, cds_start))
        for row in rows:
            append_span(spans, max(row.start, cds_end), row.end)
        self.utrs = tuple(spans)
        return 0

    def read_exon_probabilities(self):
        """Return column 6 for each of `exons`, or () unless all are numbers from 0 to 1."""
        cdef Row row
        scores = {row.start: row.get_score() for row in self.scored_rows}
        try:
            probabilities = tuple([float(scores[span[0]]) for span in self.exons])
        except (KeyError, ValueError):
            return ()
        return probabilities if all([0 <= probability <= 1 for probability in probabilities]) else ()


cdef inline bint follows_in_phase(Row upstream, Row downstream) noexcept:
    return (upstream.end - upstream.start + 3 - upstream.phase + downstream.phase) % 3 == 0
