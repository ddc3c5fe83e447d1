/* Parse lines of the form `3,17 0:1.5 4:2`: bare ids, then id:value pairs, then a # comment.
 * The text must end in a line feed. No loop passes one, so none needs a bounds check.
 * strtod is avoided because it is slow and obeys the locale. */
#include <math.h>
#include <stdint.h>

/* What a line is like, and what can be wrong with one. lines.py has the same numbers. */
enum { BLANK = 1, SPACED_IDS = 2, SPACED_END = 4, ONE_SPACE = 8 };
enum { OK, BAD_ID, HUGE_ID, BAD_VALUE, NO_VALUE, MIXED_SEPARATORS };

typedef const unsigned char *text;

static const double TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                              1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                              1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline int is_digit(unsigned char c) { return (unsigned)(c - '0') < 10; }
static inline int is_space(unsigned char c) { return c == ' ' || c == '\t'; }
static inline int is_comma(unsigned char c) { return c == ',' || c == ';'; }
static inline int ends_line(unsigned char c) { return c == '\n' || c == '#'; }
static inline int is_hard_space(text at) { return at[0] == 0xC2 && at[1] == 0xA0; }

static inline int ends_token(text at) {
    return is_space(*at) || ends_line(*at) || is_comma(*at) || is_hard_space(at);
}

static int skip_word(text *at, const char *word) {
    text p = *at;
    for (; *word; p++, word++)
        if ((*p | 32) != *word) return 0;
    *at = p;
    return 1;
}

static inline double scaled(uint64_t digits, int64_t power) {
    if (digits == 0) return 0;
    if (power <= 0 && power >= -22) {
        if (digits < (1ull << 53)) return (double)(int64_t)digits / TENS[-power]; /* Exact. */
        return (double)((long double)digits / TENS[-power]);
    }
    return (double)(digits * powl(10, power));
}

/* Returns the end of the number, or 0 if there is none. */
static inline text read_value(text p, double *value) {
    int negative = *p == '-';
    p += negative || *p == '+';
    uint64_t digits = 0, full = 1000000000000000000ull;
    int64_t power = 0;
    int any = is_digit(*p);
    for (; is_digit(*p); p++) {
        if (digits < full) digits = digits * 10 + (*p - '0');
        else power++;
    }
    if (*p == '.') {
        any |= is_digit(*++p);
        for (; is_digit(*p); p++)
            if (digits < full) digits = digits * 10 + (*p - '0'), power--;
    }
    if (any && (*p | 32) == 'e') {
        int down = *++p == '-';
        p += down || *p == '+';
        if (!is_digit(*p)) return 0;
        int64_t exponent = 0;
        for (; is_digit(*p); p++)
            if (exponent < INT32_MAX) exponent = exponent * 10 + (*p - '0');
        power += down ? -exponent : exponent;
    }
    if (any) *value = scaled(digits, power);
    else if (skip_word(&p, "infinity") || skip_word(&p, "inf")) *value = INFINITY;
    else if (skip_word(&p, "nan")) *value = NAN;
    else return 0;
    if (negative) *value = -*value;
    return p;
}

/* `rows` gets four numbers for each line that is not just a comment: the line's place in the
 * text, its flags, and its numbers of bare ids and of pairs. It must have room for every line,
 * and the other outputs for size / 2 entries. `done` gets the numbers of lines, rows, bare ids
 * and pairs, or after a fault the number of good lines and the offset of the bad token. */
int parse(text start, int64_t size, int32_t *rows, int32_t *bare, int32_t *ids, double *values,
          int64_t *done) {
    int64_t line = 0, n_rows = 0, n_bare = 0, n_pairs = 0;
    for (text p = start; p < start + size; p++, line++) {
        text first = p;
        int32_t flags = 0, row_bare = 0, row_pairs = 0;
        for (int pair_comma = 0;;) {
            int comma = 0, fault = OK;
            for (;; p++) {
                if (is_space(*p)) continue;
                if (is_comma(*p)) comma = 1;
                else if (is_hard_space(p)) p++;
                else break;
            }
            if (ends_line(*p)) break;
            text token = p;
            int64_t id = 0;
            p += *p == '+';
            if (!is_digit(*p)) fault = BAD_ID;
            for (; is_digit(*p); p++)
                if (id < INT32_MAX) id = id * 10 + (*p - '0');
            if (id >= INT32_MAX) fault = HUGE_ID;
            if (!fault && *p == ':') {
                p = read_value(p + 1, values + n_pairs);
                if (!p || !ends_token(p)) fault = BAD_VALUE;
                else if (row_pairs > 1 && comma != pair_comma) fault = MIXED_SEPARATORS;
                ids[n_pairs++] = (int32_t)id;
                row_pairs++;
                pair_comma = comma;
            } else if (!fault) {
                if (*p == '.') /* Some tools write the id 3 as 3.0. */
                    while (*++p == '0') {}
                if (!ends_token(p)) fault = BAD_ID;
                else if (row_pairs) fault = NO_VALUE;
                if (row_bare && !comma) flags |= SPACED_IDS;
                bare[n_bare++] = (int32_t)id;
                row_bare++;
            }
            if (fault) {
                done[0] = line;
                done[1] = token - start;
                return fault;
            }
        }
        int comment = *p == '#';
        while (*p != '\n') p++;
        if (!row_bare && !row_pairs) {
            if (comment) continue;
            flags |= BLANK | (p == first + 1 && *first == ' ' ? ONE_SPACE : 0);
        } else if (is_space(p[-1])) {
            flags |= SPACED_END;
        }
        int32_t *row = rows + 4 * n_rows++;
        row[0] = (int32_t)line, row[1] = flags, row[2] = row_bare, row[3] = row_pairs;
    }
    done[0] = line, done[1] = n_rows, done[2] = n_bare, done[3] = n_pairs;
    return OK;
}
