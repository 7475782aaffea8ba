# The first pass: which rows belong to which name.

@cython.final
@cython.no_gc
cdef class Node:
    """A name on one sequence: the row that defines it, if any, and the offsets of the rows that refer to it."""

    cdef Spool spool
    cdef int64_t* runs  # start and end offsets of consecutive child rows
    cdef int run_count
    cdef tuple exons, utrs  # as read; the writers reuse the rows as long as these are unchanged
    cdef str cds_attributes
    cdef readonly str type, source, score, strand, attributes  # `type` is empty without a defining row
    cdef readonly int64_t offset, start, end
    cdef readonly int role, child_roles
    cdef readonly bint is_marked, is_gff3
    cdef readonly list repeats  # nodes for further rows that define the same name
    cdef public str name, parent
    cdef public str link  # the attribute by which the children refer to this node
    cdef public int cds_roles  # roles to read as CDS

    def __dealloc__(self):
        PyMem_Free(self.runs)

    def __reduce__(self):
        return type(None), ()  # the temporary file cannot be copied

    cdef int define(self, Row row, str parent) except -1:
        self.type, self.role, self.parent = row.type, row.role, parent
        self.source, self.score, self.strand = row.get_source(), row.get_score(), decode(row.fields[6])
        self.offset, self.start, self.end = row.offset, row.start, row.end
        self.attributes, self.is_marked, self.is_gff3 = row.get_attributes(), row.is_marked, row.is_gff3
        return 0

    cpdef int add_definition(self, Row row, str parent) except -1:
        """Record `row`, a child of the name `parent`, as a definition of this name."""
        if not self.type:
            return self.define(row, parent)
        cdef Node repeat = create_node(self.spool, self.name)
        if self.repeats is None:
            self.repeats = []
        self.repeats.append(repeat)
        return repeat.define(row, parent)

    cpdef int add_child(self, Row row) except -1:
        """Record `row` as a child."""
        cdef int count = self.run_count
        cdef int64_t* runs
        if not self.child_roles and not self.type:
            self.source, self.is_gff3 = row.get_source(), row.is_gff3
        self.child_roles |= row.role
        if count and self.runs[2 * count - 1] == row.offset:
            self.runs[2 * count - 1] += row.length
            return 0
        if count & (count - 1) == 0:
            runs = <int64_t*>PyMem_Realloc(self.runs, max(2 * count, 1) * 2 * sizeof(int64_t))
            if not runs:
                raise MemoryError()
            self.runs = runs
        self.runs[2 * count], self.runs[2 * count + 1] = row.offset, row.offset + row.length
        self.run_count += 1
        return 0

    cpdef list read_rows(self):
        """Return the child rows."""
        cdef list rows = []
        cdef Row row
        cdef int index
        for index in range(self.run_count):
            self.spool.read_rows(self.runs[2 * index], self.runs[2 * index + 1], rows)
        if self.cds_roles:
            for row in rows:
                if row.role & self.cds_roles:
                    row.role = CDS
        return rows

    def derive(self, str name, rows, Node definition=None):
        """Return a node called `name` with the children `rows` and the defining row of `definition`."""
        cdef Node node = create_node(self.spool, name)
        node.link, node.cds_roles = self.link, self.cds_roles
        if definition is not None and definition.type:
            node.type, node.role, node.parent = definition.type, definition.role, definition.parent
            node.source, node.score, node.strand = definition.source, definition.score, definition.strand
            node.offset, node.start, node.end = definition.offset, definition.start, definition.end
            node.attributes, node.is_marked = definition.attributes, definition.is_marked
            node.is_gff3 = definition.is_gff3
        for row in rows:
            node.add_child(row)
        return node


cdef Node create_node(Spool spool, str name):
    cdef Node node = Node.__new__(Node)
    node.spool, node.name, node.score = spool, name, "."
    node.type = node.source = node.strand = node.attributes = node.parent = node.link = ""
    return node


@cython.final
cdef class Index:
    """Assigns the rows of a file to nodes.

    `handler.handle_line(line, line_number)` gets each line that is not a row. `handler.check_row(row,
    line_number)` gets each suspect row, and returns whether to keep it. `handler.find_link(row, line_number)`
    returns the attribute and the name that group a row without the standard links, or None.
    """

    cdef object file, handler
    cdef Spool spool
    cdef bint keeps_other_rows
    cdef int64_t offset
    cdef bytes sequence_field, link_field  # of the previous row, which usually has the same
    cdef dict nodes
    cdef list linked_nodes
    cdef readonly dict sequences  # name -> key -> Node; the key of a row without a name is its offset
    cdef readonly int64_t row_count
    cdef public int64_t line_count

    def __init__(self, file, handler, bint keeps_other_rows):
        """Spool to the empty binary `file`. Without `keeps_other_rows`, skip rows unrelated to genes."""
        self.file, self.handler, self.keeps_other_rows = file, handler, keeps_other_rows
        self.spool = Spool(file)
        self.sequences = {}

    def add_lines(self, bytes block):
        """Index `block`, which ends with a newline."""
        cdef Text text = view_bytes(block)
        cdef const char* end
        cdef Row row = Row.__new__(Row)
        self.file.write(block)
        self.file.flush()
        row.block = block
        while text.start < text.end:
            end = find_byte(text.start, text.end, b"\n")
            self.line_count += 1
            row.offset, row.length = self.offset, end - text.start + 1
            row.parse(text.start, end)
            if row.field_count < 8 or text.start[0] == b"#":
                self.handler.handle_line(decode(Text(text.start, end)), self.line_count)
            elif not is_suspect(row) or self.handler.check_row(row, self.line_count):
                self.add_row(row)
            self.offset += row.length
            text.start = end + 1

    cdef int add_row(self, Row row) except -1:
        self.row_count += 1
        if self.sequence_field is None or not is_equal(row.fields[0], view_bytes(self.sequence_field)):
            self.sequence_field = row.fields[0].start[: row.fields[0].end - row.fields[0].start]
            name = decode(row.fields[0])
            self.nodes = self.sequences.setdefault(unquote(name) if row.is_gff3 else name, {})
            self.link_field = None
        if row.role & (GENE | TRANSCRIPT):
            return self.add_container(row)
        if not is_empty(row.parent_field):
            return self.add_child(row, row.parent_field, "Parent")
        if not is_empty(row.transcript_field):
            return self.add_child(row, row.transcript_field, "transcript_id")
        if row.role != OTHER:
            if link := self.handler.find_link(row, self.line_count):
                node = self.get_node(link[1])
                node.link = node.link or link[0]
                return node.add_child(row)
        if self.keeps_other_rows or not (is_empty(row.id_field) or "match" in row.type):
            return self.add_definition(row, row.decode_name(row.id_field), "")
        return 0

    cdef int add_container(self, Row row) except -1:
        cdef Text name = row.id_field
        cdef Text standard_name = row.gene_field if row.role == GENE else row.transcript_field
        if is_empty(name) or not (row.is_gff3 or is_empty(standard_name)):
            name = standard_name
        parents = row.decode_parents()
        parent = parents[0] if parents else "" if row.role == GENE else row.decode_name(row.gene_field)
        if is_empty(name):
            link = self.handler.find_link(row, self.line_count)
            return self.add_definition(row, link[1] if link else "", parent)
        return self.add_definition(row, row.decode_name(name), parent)

    cdef int add_definition(self, Row row, str name, str parent) except -1:
        if name:
            return self.get_node(name).add_definition(row, parent)
        cdef Node node = create_node(self.spool, "")
        self.nodes[row.offset] = node
        return node.define(row, parent)

    cdef int add_child(self, Row row, Text field, str link) except -1:
        cdef Node node
        if self.link_field is None or not is_equal(field, view_bytes(self.link_field)):
            self.link_field = field.start[: field.end - field.start]
            self.linked_nodes = []
            for name in row.decode_parents() if link == "Parent" else [row.decode_name(field)]:
                node = self.get_node(name)
                node.link = link
                self.linked_nodes.append(node)
        for node in self.linked_nodes:
            node.add_child(row)
        return 0

    cdef Node get_node(self, str name):
        node = self.nodes.get(name)
        if node is None:
            node = self.nodes[name] = create_node(self.spool, name)
        return node


cdef inline bint is_suspect(Row row) noexcept:
    if not row.has_span or row.is_reversed or is_empty(row.fields[0]) or is_empty(row.fields[2]):
        return True
    if row.extra_field_count > 6:
        return True
    cdef Text strand = row.fields[6]
    if row.role & (CDS | CODING_EXON | START_CODON | STOP_CODON):
        return row.phase < 0 or not (equals(strand, "+") or equals(strand, "-"))
    return False
