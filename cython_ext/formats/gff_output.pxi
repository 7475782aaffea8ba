# The child rows of a transcript. They are generated from its spans, with the details of the rows it was read from.

@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Segment:
    """One output row."""

    cdef str type, score, phase, attributes
    cdef str id_suffix  # for a generated ID
    cdef int64_t start, end
    cdef Row row  # the corresponding input row, or None


cdef tuple PHASES = ("0", "1", "2")
cdef dict SCORE_TEXTS = {}  # by the score in ten-thousandths, since formatting a float is slow


cpdef str format_score(value):
    """Return the fraction `value` with at most four decimals, or a dot for None."""
    if value is None:
        return "."
    key = rint(1e4 * <double>value)
    if (text := SCORE_TEXTS.get(key)) is None:
        text = SCORE_TEXTS[key] = f"{key / 1e4:g}"
    return text


cpdef str format_partial_attributes(int64_t start, int64_t end, bint is_left_partial, bint is_right_partial):
    """Return NCBI's attribute text for the partial ends of the span from `start` to `end`."""
    if not (is_left_partial or is_right_partial):
        return ""
    return "partial=true" + f";start_range=.,{start + 1}" * is_left_partial + f";end_range={end},." * is_right_partial


cdef Segment create_segment(str type, int64_t start, int64_t end, Row row):
    cdef Segment segment = Segment.__new__(Segment)
    segment.type, segment.start, segment.end, segment.row, segment.phase = type, start, end, row, "."
    segment.score = "." if row is None else row.get_score()
    segment.attributes = "" if row is None else row.get_attributes()
    return segment


cdef list copy_rows(list rows):
    """Return a segment for each of the ascending `rows`, without duplicates."""
    cdef list segments = []
    cdef Row row, previous = None
    for row in rows:
        if previous is None or not is_duplicate(row, previous):
            segments.append(create_segment(row.type, row.start, row.end, row))
        previous = row
    return segments


cdef inline bint is_duplicate(Row left, Row right) noexcept:
    if left.start != right.start or left.end != right.end:
        return False
    return is_equal(left.fields[2], right.fields[2]) and is_equal(left.fields[8], right.fields[8])


cdef list create_segments(str type, tuple spans, list rows):
    """Return a segment for each of `spans`, with the first of the ascending `rows` that overlaps it."""
    cdef list segments = []
    cdef Py_ssize_t index = 0
    cdef int64_t start, end
    cdef Row row
    for start, end in spans:
        while index < len(rows) and (<Row>rows[index]).end <= start:
            index += 1
        row = rows[index] if index < len(rows) and (<Row>rows[index]).start < end else None
        segments.append(create_segment(type, start, end, row))
    return segments


cdef bint covers(list outer, list inner) noexcept:
    """Return whether each of the ascending segments `inner` lies within one of `outer`."""
    cdef Py_ssize_t index = 0
    cdef Segment segment
    for segment in inner:
        while index < len(outer) and (<Segment>outer[index]).end < segment.end:
            index += 1
        if index == len(outer) or (<Segment>outer[index]).start > segment.start:
            return False
    return True


@cython.final
cdef class TranscriptFormatter:
    """Formats the child rows of `transcript`.

    `sequence` is column 1. `source` is column 2, which an input row overrides if `keeps_source`.
    `cds_attributes` is the attribute text to set on every CDS row.
    """

    cdef object transcript
    cdef Node origin
    cdef str sequence, source, strand
    cdef bint keeps_source, is_plus, is_unchanged
    cdef list rows, exons, cds, utrs  # the segments are in 5' to 3' order

    def __init__(self, transcript, str sequence, str source, bint keeps_source, str cds_attributes):
        self.transcript, self.origin, self.strand = transcript, transcript.origin, transcript.strand
        self.sequence, self.source, self.keeps_source = sequence, source, keeps_source
        self.is_plus = self.strand == "+"
        cdef tuple cds_spans = tuple(transcript.exons), utr_spans = tuple(transcript.utrs)
        cdef Segment segment
        self.rows = [] if self.origin is None else self.origin.read_rows()
        self.is_unchanged = self.origin is not None and cds_spans == self.origin.exons and utr_spans == self.origin.utrs
        self.cds = create_segments("CDS", cds_spans, select_rows(self.rows, CDS))
        self.utrs = create_segments("UTR", utr_spans, select_rows(self.rows, UTR))
        self.exons = copy_rows(select_rows(self.rows, EXON)) if self.is_unchanged else []
        if not (covers(self.exons, self.cds) and covers(self.exons, self.utrs)):
            self.exons = create_segments("exon", transcript.mrna_exons if utr_spans else cds_spans, [])
        self.set_probabilities(transcript.exon_probabilities)
        for segment in self.utrs:
            is_left = segment.start < (<Segment>self.cds[0]).start
            segment.type = "five_prime_UTR" if is_left == self.is_plus else "three_prime_UTR"
        if not self.is_plus:
            self.exons.reverse()
            self.cds.reverse()
            self.utrs.reverse()
        cdef int64_t phase = transcript.phase
        cdef bint has_new_attributes = self.origin is None or cds_attributes != self.origin.cds_attributes
        for segment in self.exons:
            segment.type = "exon"
        for segment in self.cds:
            segment.phase = PHASES[(phase % 3 + 3) % 3]
            phase -= segment.end - segment.start
            if has_new_attributes or segment.row is None:
                segment.attributes = merge_attributes(segment.attributes, cds_attributes)

    cdef int set_probabilities(self, probabilities) except -1:
        cdef Py_ssize_t index = 0
        cdef Segment segment
        for segment, probability in zip(self.cds, probabilities) if probabilities else ():
            while index < len(self.exons) - 1 and (<Segment>self.exons[index]).end <= segment.start:
                index += 1
            segment.score = (<Segment>self.exons[index]).score = format_score(probability)
        return 0

    cdef str format_columns(self, Segment segment):
        source = segment.row.get_source() if self.keeps_source and segment.row is not None else self.source
        return (
            f"{self.sequence}\t{source}\t{segment.type}\t{segment.start + 1}\t{segment.end}\t"
            f"{segment.score}\t{self.strand}\t{segment.phase}\t"
        )

    cdef list copy_other_rows(self, int roles):
        cdef list segments = copy_rows(select_rows(self.rows, roles))
        cdef Segment segment
        for segment in segments:
            segment.phase = decode(segment.row.fields[7]) or "."
        return segments

    def format_gff3(self, str id_prefix):
        """Return (start, line) for each row, or (start, head, parent, tail) for one with several parents."""
        cdef Segment segment
        cdef int ordinal
        cdef bint is_from_gff3 = self.origin is not None and self.origin.is_gff3 and self.origin.link == "Parent"
        for suffix, segments in (("exon", self.exons), ("cds", self.cds), ("utr", self.utrs)):
            for ordinal, segment in enumerate(segments, 1):
                segment.id_suffix = f".{suffix}{ordinal}"
        self.mark_partial_end(self.cds[0], not self.transcript.has_start, self.is_plus)
        self.mark_partial_end(self.cds[len(self.cds) - 1], not self.transcript.has_stop, not self.is_plus)
        segments = self.exons + self.cds
        if is_from_gff3 and self.is_unchanged:
            segments += self.copy_other_rows(UTR | START_CODON | STOP_CODON | CODING_EXON | SELENOCYSTEINE | OTHER)
        else:
            segments += self.utrs + self.copy_other_rows(OTHER)
        name = escape_value(self.transcript.id)
        # The input IDs of the rows of a renamed transcript are probably not unique either.
        keeps_ids = is_from_gff3 and self.transcript.id == id_prefix + self.origin.name
        return [self.format_gff3_row(segment, name, id_prefix if keeps_ids else None) for segment in segments]

    cdef int mark_partial_end(self, Segment segment, bint is_partial, bint is_left) except -1:
        if is_partial:
            marks = format_partial_attributes(segment.start, segment.end, is_left, not is_left)
            segment.attributes = merge_attributes(segment.attributes, marks)
        return 0

    cdef tuple format_gff3_row(self, Segment segment, str parent, str id_prefix):
        cdef Row row = segment.row
        cdef bint is_copy = row is not None and id_prefix is not None and not is_empty(row.parent_field)
        cdef bint is_shared = is_copy and row.has_several_parents()
        if is_shared and segment.attributes != row.get_attributes():
            is_copy = is_shared = False
        if is_copy:
            name = row.decode_name(row.id_field)
            name = escape_value(id_prefix + name) if name else ""
        if not is_copy or name == parent:
            name = parent + segment.id_suffix if segment.id_suffix else ""
        head = self.format_columns(segment) + (f"ID={name};Parent=" if name else "Parent=")
        tail = f";{segment.attributes}\n" if segment.attributes else "\n"
        return (segment.start, head, parent, tail) if is_shared else (segment.start, f"{head}{parent}{tail}")

    def format_gtf(self, str links):
        """Return the lines, with `links` at the start of column 9. The stop codon is outside the CDS."""
        cdef Segment segment
        cdef int64_t length = 0
        for segment in self.cds:
            length += segment.end - segment.start
        cdef int64_t coding_length = length - 3 if self.transcript.has_stop and length > 3 else length
        cdef list segments = self.exons + self.slice_cds("CDS", 0, coding_length)
        segments += self.slice_cds("start_codon", 0, 3 if self.transcript.has_start else 0)
        segments += self.slice_cds("stop_codon", coding_length, length)
        for segment in self.utrs:
            segment.type = "five_prime_utr" if segment.type == "five_prime_UTR" else "three_prime_utr"
        segments += self.utrs + self.copy_other_rows(SELENOCYSTEINE | OTHER)
        cdef str attributes = "", column = links
        cdef list lines = []
        for segment in segments:
            if segment.attributes != attributes:
                attributes = segment.attributes
                column = links + format_gtf_attributes(attributes)
            lines.append(f"{self.format_columns(segment)}{column}\n")
        return lines

    cdef list slice_cds(self, str type, int64_t first, int64_t last):
        """Return segments of `type` for the CDS offsets from `first` to `last`."""
        cdef list parts = []
        cdef Segment segment, part
        cdef int64_t offset = 0, low, high
        for segment in self.cds:
            low, high = max(first - offset, 0), min(last - offset, segment.end - segment.start)
            if low < high:
                part = create_segment(type, segment.start + low, segment.start + high, None)
                if not self.is_plus:
                    part.start, part.end = segment.end - high, segment.end - low
                part.score, part.row = segment.score, segment.row
                if type == "CDS":
                    part.phase, part.attributes = segment.phase, segment.attributes
                else:
                    part.phase = PHASES[(3 - (offset + low - first) % 3) % 3]
                parts.append(part)
            offset += segment.end - segment.start
        return parts
