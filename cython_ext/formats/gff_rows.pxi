# One row, parsed in place.

cpdef enum:  # a row's role; a bit each, so that a set of roles is an integer
    CDS = 1
    START_CODON = 2
    STOP_CODON = 4
    EXON = 8
    UTR = 16
    CODING_EXON = 32  # what some gene finders write instead of CDS
    SELENOCYSTEINE = 64
    TRANSCRIPT = 128
    GENE = 256
    OTHER = 512

cdef enum:
    WORD_CACHE_SIZE = 256

cdef int64_t POSITION_LIMIT = MAX_POSITION
cdef dict ROLES = {
    name: role
    for role, names in [
        (CDS, "cds so:0000316"),
        (START_CODON, "start_codon"),
        (STOP_CODON, "stop_codon"),
        (EXON, "exon so:0000147"),
        (UTR, "utr 5utr 3utr 5'utr 3'utr 5'-utr 3'-utr utr5 utr3 utr_5 utr_3 five_prime_utr three_prime_utr"),
        # SNAP; geneid and AUGUSTUS; FGENESH; GENSCAN; WormBase's GFF2 and others
        (CODING_EXON, "einit eterm esngl first initial internal terminal single cdsf cdsi cdsl cdso"),
        (CODING_EXON, "init intr term sngl coding_exon cds_exon cds_predicted"),
        (SELENOCYSTEINE, "selenocysteine stop_codon_redefined_as_selenocysteine"),
        (TRANSCRIPT, "so:0000234"),
        (GENE, "so:0000704"),
    ]
    for name in names.split()
}


@cython.final
cdef class Word:
    """A value of a column with few distinct values, decoded once."""

    cdef bytes data
    cdef str text
    cdef int role


cdef list word_cache = [None] * WORD_CACHE_SIZE


cdef Word intern_word(Text text):
    cdef Py_ssize_t length = text.end - text.start
    cdef size_t slot = <size_t>(31 * length + 7 * text.start[0] + (text.end - 1)[0] if length else 0) % WORD_CACHE_SIZE
    cdef Word word = word_cache[slot]
    if word is None or not is_equal(text, view_bytes(word.data)):
        word = Word.__new__(Word)
        word.data, word.text = text.start[:length], decode(text)
        name = word.text.lower()
        if name.endswith(("rna", "transcript", "segment", "protein", "peptide")):
            word.role = TRANSCRIPT
        else:
            word.role = ROLES.get(name, GENE if name.endswith("gene") else OTHER)
        word_cache[slot] = word
    return word


cdef inline int64_t parse_position(Text text) noexcept:
    """Return -1 unless `text` is an integer from 0 to MAX_POSITION."""
    cdef int64_t value = -1 if is_empty(text) else 0
    while text.start < text.end:
        if not b"0" <= text.start[0] <= b"9":
            return -1
        value = 10 * value + text.start[0] - 48
        if value > POSITION_LIMIT:
            return -1
        text.start += 1
    return value


cdef inline bint is_padding(char byte, int field_index) noexcept:
    return byte == b" " or (byte == b'"' and field_index < 8)


cdef inline bint is_marker(Pair* pair) noexcept:
    """Return whether `pair` may state a pseudogene, a partial end, trans-splicing or a genetic code."""
    cdef Text key = pair.key
    if key.end - key.start >= 4 and equals(Text(key.end - 4, key.end), "type"):
        return contains(pair.value, "pseudogene")
    if equals(key, "tag"):
        return contains(pair.value, "_NF")
    return (
        equals(key, "pseudo") or equals(key, "pseudogene") or equals(key, "partial") or equals(key, "exception")
        or equals(key, "start_range") or equals(key, "end_range") or equals(key, "transl_table")
        or equals(key, "cds_start_NF") or equals(key, "cds_end_NF")
    )


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Row:
    """A view of one line of `block`. Strings are decoded on access."""

    cdef bytes block, unquoted_cell
    cdef Text fields[9]
    cdef Text id_field, parent_field, transcript_field, gene_field, protein_field
    cdef int64_t length
    cdef int field_count
    cdef bint has_attributes
    cdef readonly int64_t offset, start, end
    cdef readonly int64_t exon_number  # -1 if absent
    cdef readonly int extra_field_count
    cdef readonly str type
    cdef readonly int role, phase
    cdef readonly bint is_gff3, is_marked, is_reversed, has_span

    cdef int parse(self, const char* cursor, const char* end) except -1:
        cdef Text field
        cdef const char* separator = cursor
        self.field_count = 0
        while self.field_count < 9 and separator < end:
            separator = find_byte(cursor, end, b"\t")
            field = Text(cursor, separator)
            if self.field_count == 8 and separator < end and (separator - 1)[0] == b";":
                field.end = end  # a tab between attributes
            while field.start < field.end and is_padding(field.start[0], self.field_count):
                field.start += 1
            while field.start < field.end and is_padding((field.end - 1)[0], self.field_count):
                field.end -= 1
            self.fields[self.field_count] = field
            self.field_count += 1
            cursor = separator + 1
        self.extra_field_count = 0
        while cursor < end:
            separator = find_byte(cursor, end, b"\t")
            self.extra_field_count += separator > cursor
            cursor = separator + 1
        if self.field_count < 8:
            return 0
        if self.field_count == 8:
            self.fields[8] = Text(end, end)
        cdef Word word = intern_word(self.fields[2])
        self.type, self.role = word.text, word.role
        cdef int64_t first = parse_position(self.fields[3]), last = parse_position(self.fields[4])
        self.has_span = first > 0 and last > 0
        self.is_reversed = first > last
        self.start, self.end = min(first, last) - 1, max(first, last)
        field = self.fields[7]
        self.phase = -1
        if field.end - field.start == 1 and field.start[0] in b".012":
            self.phase = max(field.start[0] - 48, 0)
        return self.parse_links()

    cdef int parse_links(self) except -1:
        cdef Text remaining = self.fields[8]
        cdef Pair pair
        if not is_empty(remaining) and remaining.start[0] == b'"':
            self.unquoted_cell = unquote_cell(remaining.start[: remaining.end - remaining.start])
            remaining = self.fields[8] = view_bytes(self.unquoted_cell)
        self.id_field = self.parent_field = self.transcript_field = self.gene_field = Text(remaining.end, remaining.end)
        self.protein_field, self.exon_number = self.id_field, -1
        self.is_gff3 = self.is_marked = self.has_attributes = False
        while read_pair(&remaining, &pair):
            self.is_gff3 |= pair.has_equals
            if equals(pair.key, "ID"):
                self.id_field = pair.value
            elif equals(pair.key, "Parent"):
                self.parent_field = pair.value
            else:
                if equals(pair.key, "transcript_id"):
                    self.transcript_field = pair.value
                elif equals(pair.key, "gene_id") or equals(pair.key, "geneID"):
                    self.gene_field = pair.value
                elif equals(pair.key, "protein_id"):
                    self.protein_field = pair.value
                elif equals(pair.key, "exon_number"):
                    self.exon_number = parse_position(pair.value)
                elif is_empty(self.id_field) and (equals(pair.key, "TCS_ID") or equals(pair.key, "id")):
                    self.id_field = pair.value  # TCS_ID is MetaEuk's
                elif is_empty(self.parent_field) and equals(pair.key, "parent"):
                    self.parent_field = pair.value
                else:
                    self.is_marked |= is_marker(&pair)
                if not is_link(&pair) and (pair.has_equals or not is_empty(pair.value) or self.is_marked):
                    self.has_attributes = True
        return 0

    cdef str decode_name(self, Text text):
        name = decode(text)
        return unquote(name) if self.is_gff3 and find_byte(text.start, text.end, b"%") < text.end else name

    cdef list decode_parents(self):
        names = decode(self.parent_field)
        if "," not in names and "%" not in names:
            return [names] if names else []
        return list(dict.fromkeys([unquote(name.strip()) for name in names.split(",") if name.strip()]))

    cdef inline str get_attributes(self):
        return normalize_attributes(self.fields[8]) if self.has_attributes else ""

    cdef inline str get_source(self):
        return intern_word(self.fields[1]).text or "."

    cdef inline str get_score(self):
        return decode(self.fields[5]) or "."

    cdef inline bint has_several_parents(self) noexcept:
        return find_byte(self.parent_field.start, self.parent_field.end, b",") < self.parent_field.end

    def get_field(self, int index):
        """Return the column `index`, counted from 0."""
        return decode(self.fields[index]) if 0 <= index < 9 else ""

    @property
    def source(self):
        return self.get_source()

    @property
    def score(self):
        return self.get_score()

    @property
    def strand(self):
        return decode(self.fields[6])

    @property
    def id(self):
        return self.decode_name(self.id_field)

    @property
    def parents(self):
        return self.decode_parents()

    @property
    def gene_id(self):
        return self.decode_name(self.gene_field)

    @property
    def protein_id(self):
        return decode(self.protein_field)

    @property
    def attributes(self):
        return self.get_attributes()


@cython.final
cdef class Spool:
    """The text of the input in an unnamed temporary file, so that rows cost no memory until they are needed."""

    cdef int descriptor
    cdef int64_t block_offset
    cdef bytes block

    def __cinit__(self, file):
        self.descriptor = -1
        self.descriptor = os.dup(file.fileno())
        self.block = b""

    def __dealloc__(self):
        close(self.descriptor)

    cdef int read_rows(self, int64_t start, int64_t end, list rows) except -1:
        """Append to `rows` those between the offsets `start` and `end`."""
        cdef bytes block = self.block
        cdef int64_t offset = self.block_offset
        cdef Row row
        cdef const char* line
        if start < offset or end > offset + len(block):
            block, offset = os.pread(self.descriptor, max(end - start, 1 << 15), start), start
            self.block, self.block_offset = block, offset
        cdef Text text = view_bytes(block)
        while start < min(end, offset + len(block)):
            line = text.start + (start - offset)
            row = Row.__new__(Row)
            row.block, row.offset, row.length = block, start, find_byte(line, text.end, b"\n") - line + 1
            row.parse(line, line + row.length - 1)
            rows.append(row)
            start += row.length
        return 0
