/* Neonate's own version. configure.ac reads it from here. */

#ifndef Py_INTERNAL_NEONATE_H
#define Py_INTERNAL_NEONATE_H

#define NEONATE_VERSION "0.1.0"

#endif /* !Py_INTERNAL_NEONATE_H */
