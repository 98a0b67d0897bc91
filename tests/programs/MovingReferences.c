/* The native side of MovingReferences.java. For a moment, only a global reference holds the object. */

#include <jni.h>

JNIEXPORT void JNICALL Java_MovingReferences_swapNatively(
    JNIEnv *env, jclass class, jobjectArray from, jobjectArray to, jint column) {
    (void) class;
    jobject local = (*env)->GetObjectArrayElement(env, from, column);
    jobject moved = (*env)->NewGlobalRef(env, local);
    (*env)->DeleteLocalRef(env, local);
    (*env)->SetObjectArrayElement(env, from, column, (*env)->GetObjectArrayElement(env, to, column));
    (*env)->SetObjectArrayElement(env, to, column, moved);
    (*env)->DeleteGlobalRef(env, moved);
}
