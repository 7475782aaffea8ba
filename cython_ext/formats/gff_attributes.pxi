# Column 9. "Attribute text" is its normal form: GFF3 syntax, each key once, without the keys that link rows.

cdef struct Text:
    const char* start
    const char* end

cdef struct Pair:
    Text key
    Text value
    bint has_equals
    bint is_quoted

cdef enum:
    MAX_COMPARED_KEYS = 64
    QUOTE = 34
    PERCENT = 37
    SEMICOLON = 59
    DELETE = 127

cdef const char* HEX_DIGITS = "0123456789ABCDEF"
# GFF3 reserves every other key that starts with a capital.
cdef frozenset RESERVED_KEYS = frozenset(
    "Name Alias Target Gap Derives_from Note Dbxref Ontology_term Is_circular".split()
)


cdef inline str decode(Text text):
    return PyUnicode_DecodeUTF8(text.start, text.end - text.start, "replace")


cdef inline Text view_bytes(bytes data):
    return Text(<const char*>data, <const char*>data + len(data))


cdef inline bint is_empty(Text text) noexcept:
    return text.start == text.end


cdef inline bint is_equal(Text left, Text right) noexcept:
    cdef Py_ssize_t length = left.end - left.start
    return length == right.end - right.start and memcmp(left.start, right.start, length) == 0


cdef inline bint equals(Text text, const char* word) noexcept:
    return is_equal(text, Text(word, word + strlen(word)))


cdef inline const char* find_byte(const char* start, const char* end, char byte) noexcept:
    """Return the first occurrence of `byte`, or `end`."""
    cdef const char* match = <const char*>memchr(start, byte, end - start)
    return match if match else end


cdef inline bint contains(Text text, const char* word) noexcept:
    cdef Py_ssize_t length = strlen(word)
    while text.end - text.start >= length:
        if memcmp(text.start, word, length) == 0:
            return True
        text.start += 1
    return False


cdef inline const char* skip_spaces(const char* cursor, const char* end) noexcept:
    while cursor < end and cursor[0] in b" \t":
        cursor += 1
    return cursor


cdef inline bint read_pair(Text* remaining, Pair* pair) noexcept:
    """Consume one `key=value` or `key "value"` from `remaining`. Return False at its end."""
    cdef const char* cursor = remaining.start
    cdef const char* end = remaining.end
    cdef const char* quote
    while cursor < end and cursor[0] in b' \t;="':
        cursor += 1
    if cursor == end or cursor[0] == b"#":
        return False
    pair.key.start = cursor
    while cursor < end and cursor[0] not in b' \t;="':
        cursor += 1
    pair.key.end = cursor
    cursor = skip_spaces(cursor, end)
    pair.has_equals = cursor < end and cursor[0] == b"="
    cursor = skip_spaces(cursor + pair.has_equals, end)
    pair.is_quoted = False
    if cursor < end and cursor[0] == b'"':
        quote = find_byte(cursor + 1, end, b'"')
        pair.is_quoted = quote < end and (not pair.has_equals or quote + 1 == end or quote[1] == b";")
    if pair.is_quoted:
        pair.value = Text(cursor + 1, quote)
        remaining.start = quote + 1
        return True
    remaining.start = find_byte(cursor, end, b";")
    pair.value = Text(cursor, remaining.start)
    while pair.value.end > cursor and (pair.value.end - 1)[0] in b" \t":
        pair.value.end -= 1
    return True


def parse_attributes(str text):
    """Return the pairs of column 9 `text`, in GFF3 or GTF syntax. The values stay escaped."""
    cdef bytes data = unquote_cell(text.strip().encode())
    cdef Text remaining = view_bytes(data)
    cdef Pair pair
    pairs = {}
    while read_pair(&remaining, &pair):
        pairs[decode(pair.key)] = decode(pair.value)
    return pairs


cdef bytes unquote_cell(bytes cell):
    """A spreadsheet quotes a cell that has commas or quotes."""
    return cell[1:].removesuffix(b'"').replace(b'""', b'"') if cell.startswith(b'"') else cell


cdef inline bint is_link(Pair* pair) noexcept:
    if equals(pair.key, "ID") or equals(pair.key, "Parent"):
        return True
    return not pair.has_equals and (equals(pair.key, "gene_id") or equals(pair.key, "transcript_id"))


cdef inline int read_escape(const char* cursor, const char* end) noexcept:
    """Return the byte that `%XX` at `cursor` encodes, or -1."""
    cdef int value = 0, index
    cdef char digit
    if end - cursor < 3 or cursor[0] != b"%":
        return -1
    for index in range(1, 3):
        digit = cursor[index] | 0x20
        if not (b"0" <= digit <= b"9" or b"a" <= digit <= b"f"):
            return -1
        value = 16 * value + (digit - 48 if digit <= b"9" else digit - 87)
    return value


cdef inline bint is_escaped_in_gtf(int byte) noexcept:
    """GTF defines no escapes. These bytes would end a value or a row, so they keep GFF3's."""
    return 0 <= byte < 32 or byte == QUOTE or byte == SEMICOLON or byte == DELETE


cdef inline char* write_escape(char* output, unsigned char byte) noexcept:
    output[0] = b"%"
    output[1] = HEX_DIGITS[byte >> 4]
    output[2] = HEX_DIGITS[byte & 15]
    return output + 3


cdef inline char* write_text(char* output, Text text) noexcept:
    memcpy(output, text.start, text.end - text.start)
    return output + (text.end - text.start)


cdef inline char* write_word(char* output, const char* word) noexcept:
    return write_text(output, Text(word, word + strlen(word)))


cdef char* write_gff3_value(char* output, Pair* pair) noexcept:
    cdef const char* cursor = pair.value.start
    cdef int escaped_byte
    cdef bint needs_escape
    while cursor < pair.value.end:
        needs_escape = is_escaped_in_gtf(<unsigned char>cursor[0]) or cursor[0] == b"="
        if cursor[0] == b"%":
            escaped_byte = read_escape(cursor, pair.value.end)
            if pair.has_equals:
                needs_escape = escaped_byte < 0
            else:
                needs_escape = not (escaped_byte == PERCENT or is_escaped_in_gtf(escaped_byte))
        elif not pair.has_equals and cursor[0] in b",&":
            needs_escape = True
        if needs_escape:
            output = write_escape(output, cursor[0])
        else:
            output[0] = cursor[0]
            output += 1
        cursor += 1
    return output


cdef char* write_gff3_key(char* output, Pair* pair) except NULL:
    cdef char* end = write_text(output, pair.key)
    if not pair.has_equals:
        if equals(pair.key, "db_xref"):
            return write_word(output, "Dbxref")
        if b"A" <= output[0] <= b"Z" and decode(pair.key) not in RESERVED_KEYS:
            for index in range(end - output):
                if b"A" <= output[index] <= b"Z":
                    output[index] += 32
    return end


cdef str normalize_attributes(Text remaining):
    """Return the attribute text of the column `remaining`."""
    cdef bytes buffer = PyBytes_FromStringAndSize(NULL, 4 * (remaining.end - remaining.start) + 8)
    cdef char* start = buffer
    cdef char* output = start
    cdef Text keys[MAX_COMPARED_KEYS]
    cdef Text key
    cdef Pair pair
    cdef int key_count = 0, index
    cdef bint has_repeated_key = False
    while read_pair(&remaining, &pair):
        if is_link(&pair) or (is_empty(pair.value) and (pair.has_equals or pair.is_quoted)):
            continue
        output = write_word(output, ";") if key_count else output
        key.start = output
        output = write_gff3_key(output, &pair)
        key.end = output
        if key_count == MAX_COMPARED_KEYS:
            has_repeated_key = True
        else:
            for index in range(key_count):
                has_repeated_key |= is_equal(keys[index], key)
            keys[key_count] = key
            key_count += 1
        output = write_word(output, "=")
        output = write_word(output, "true") if is_empty(pair.value) else write_gff3_value(output, &pair)
    text = decode(Text(start, output))
    if not has_repeated_key:
        return text
    values = {}
    for item in text.split(";"):
        name, _, value = item.partition("=")
        values.setdefault(name, []).append(value)
    return ";".join([f"{name}={','.join(items)}" for name, items in values.items()])


cpdef str merge_attributes(str text, str overrides):
    """Return the attribute text `text` with the pairs of `overrides` set."""
    if not text or not overrides or text == overrides:
        return text or overrides
    pairs = {}
    for item in f"{text};{overrides}".split(";"):
        pairs[item.partition("=")[0]] = item
    return ";".join(pairs.values())


cdef str intersect_attributes(str left, str right):
    if left == right:
        return left
    shared = set(right.split(";"))
    return ";".join([item for item in left.split(";") if item in shared])


cpdef str format_gtf_attributes(str text):
    """Return the attribute text `text` in GTF syntax, with a leading space and one pair for each value."""
    if not text:
        return text
    cdef bytes data = text.encode(errors="replace")
    cdef Text remaining = view_bytes(data)
    cdef Text key
    cdef const char* cursor
    cdef const char* end
    cdef int byte
    # A key is repeated for each value, so its length is limited to keep the output linear.
    cdef Py_ssize_t pair_count = data.count(b";") + data.count(b",") + 1
    cdef bytes buffer = PyBytes_FromStringAndSize(NULL, len(data) + 112 * pair_count)
    cdef char* start = buffer
    cdef char* output = start
    while remaining.start < remaining.end:
        end = find_byte(remaining.start, remaining.end, b";")
        key = Text(remaining.start, find_byte(remaining.start, end, b"="))
        cursor, remaining.start = key.end, end + 1
        if equals(key, "start_range") or equals(key, "end_range"):
            continue
        key.end = key.start + min(key.end - key.start, 100)
        while cursor < end:
            cursor += 1
            output = write_word(output, " orig_" if equals(key, "gene_id") or equals(key, "transcript_id") else " ")
            output = write_word(write_text(output, key), ' "')
            while cursor < end and (cursor[0] != b"," or (cursor + 1 < end and cursor[1] == b" ")):
                byte = read_escape(cursor, end) if cursor[0] == b"%" else -1
                if byte < 0 or is_escaped_in_gtf(byte) or (byte == PERCENT and is_hex_pair(cursor + 3, end)):
                    output[0] = cursor[0]
                    cursor += 1
                else:
                    output[0] = byte
                    cursor += 3
                output += 1
            output = write_word(output, '";')
    return decode(Text(start, output))


cdef inline bint is_hex_pair(const char* cursor, const char* end) noexcept:
    """Return whether a literal `%` before `cursor` would be read back as an escape."""
    cdef char escape[3]
    if end - cursor < 2:
        return False
    escape[0], escape[1], escape[2] = b"%", cursor[0], cursor[1]
    cdef int byte = read_escape(escape, &escape[0] + 3)
    return byte == PERCENT or is_escaped_in_gtf(byte)
